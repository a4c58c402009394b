package main

import (
	"errors"
	"os"
	"os/signal"

	"github.com/spf13/cobra"

	"github.com/baton-agent/baton/pkg/api"
	"github.com/baton-agent/baton/pkg/heartbeat"
	"github.com/baton-agent/baton/pkg/ingress"
	"github.com/baton-agent/baton/pkg/worker"
)

// functionCommand is how the local stack runs this program as its functions, when it is given no others.
func functionCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "function", Short: "Run a stock function; the local stack does this", Hidden: true}
	for name, main := range map[string]func(){
		"ingress":   ingress.Main,
		"worker":    func() { worker.Main() },
		"heartbeat": heartbeat.Main,
		"api":       api.Main,
	} {
		cmd.AddCommand(&cobra.Command{Use: name, Args: cobra.NoArgs, RunE: func(*cobra.Command, []string) error {
			// Anywhere else, the AWS SDK would go looking for a real account.
			if os.Getenv("AWS_LAMBDA_RUNTIME_API") == "" {
				return errors.New("a function cannot run alone; use `baton dev`")
			}
			signal.Reset() // A signal ends it, as it does a binary from functions/.
			main()
			return nil
		}})
	}
	return cmd
}
