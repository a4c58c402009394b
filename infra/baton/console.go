package main

import (
	"crypto/rand"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/baton-agent/baton/infra/internal/loopback"
	"github.com/baton-agent/baton/infra/internal/page"
)

const consoleHelp = `Serve a page with a deployed stack's conversations and their live timelines, from which you can stop, resume, approve
and deny. It acts with your AWS credentials, so it listens only on loopback, and answers only a browser that has the key
in the printed address. The local stack serves the same page itself: see "baton dev".`

func consoleCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "console --stack NAME", Short: "Watch and steer a deployed stack in a browser", Long: consoleHelp, Args: cobra.NoArgs}
	stack := stackFlag(cmd)
	addr := cmd.Flags().String("addr", loopback.AnyPort, "the loopback `ADDRESS` to listen on; port 0 takes a free one")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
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
		fmt.Fprintf(cmd.OutOrStdout(), "The console of %s is ready at http://%s/#key=%s\nCtrl-C stops it.\n", plain(opts.Title), listener.Addr(), opts.Key)
		<-cmd.Context().Done()
		return server.Close()
	}
	return cmd
}
