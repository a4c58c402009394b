package main

import (
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/baton-agent/baton/infra/internal/loopback"
	"github.com/baton-agent/baton/infra/internal/page"
)

const consoleHelp = `Serve a page with a deployed stack's conversations and their live timelines, from which you can stop, resume, approve
and deny. It acts with your AWS credentials, so it listens only on loopback, and answers only a browser that has the key
in the printed address. The local stack serves the same page itself: see "baton dev".`

func consoleCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "console --stack NAME", Short: "Watch and steer a deployed stack in a browser",
		Long: consoleHelp, Args: cobra.NoArgs,
	}
	stack, asJSON := stackFlag(cmd), jsonFlag(cmd)
	addr := cmd.Flags().String("addr", loopback.AnyPort, "the loopback `ADDRESS` to listen on; port 0 takes a free one")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := loopback.Check(*addr); err != nil {
			return exitError{fmt.Errorf("--addr: %w", err), exitUsage}
		}
		listener, err := loopback.Listen(cmd.Context(), *addr)
		if err != nil {
			return fmt.Errorf("--addr: %w", err)
		}
		defer listener.Close()
		client, err := openStack(cmd.Context(), *stack)
		if err != nil {
			return err
		}
		opts := page.Options{Title: client.Stack().Name + " in " + client.Stack().Region, Ops: client, Key: rand.Text()}
		server := loopback.Serve(listener, page.New(opts))
		address := fmt.Sprintf("http://%s/#key=%s", listener.Addr(), opts.Key)
		if *asJSON {
			err = printLine(cmd.OutOrStdout(), map[string]string{
				"stack": client.Stack().Name, "region": client.Stack().Region, "url": address,
			})
		} else {
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "The console of %s is ready at %s\nCtrl-C stops it.\n",
				plain(opts.Title), address)
		}
		if err == nil {
			<-cmd.Context().Done()
		}
		return errors.Join(err, server.Close())
	}
	return cmd
}
