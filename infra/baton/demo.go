package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/baton-agent/baton/infra/internal/demo"
)

func demoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Kill a worker in the middle of a turn, and watch the one reply arrive",
		Long: "Start a local stack, mention the bot, and kill its worker with SIGKILL in the middle of the turn. The exit code is 1\n" +
			"unless another worker takes over and exactly one reply stands. It needs no account, key or network, and keeps nothing.",
		Args: cobra.NoArgs,
	}
	asJSON := cmd.Flags().Bool("json", false, "print a line of JSON for each step, and one for the result")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		out := cmd.OutOrStdout()
		if *asJSON {
			// A failed write is reported when the result is written.
			result, err := demo.Run(cmd.Context(), func(s demo.Step) { _ = printLine(out, s) })
			if err != nil {
				return err
			}
			return errors.Join(printLine(out, result), result.Err())
		}
		introduce := sync.OnceFunc(func() { // Not sooner, since starting the stack may start this program again.
			fmt.Fprintf(out,
				"Baton's functions are running as local processes, with stand-ins for AWS and Slack, "+
					"a scripted model and a %s lease.\n\n", demo.Lease)
		})
		result, err := demo.Run(cmd.Context(), func(s demo.Step) {
			introduce()
			fmt.Fprintf(out, "%5.1fs  %-15s %s\n", s.Seconds, s.Who, plain(s.What))
		})
		if err != nil {
			return err
		}
		return printDemoResult(out, result)
	}
	return cmd
}

func printDemoResult(out io.Writer, r demo.Result) error {
	for _, reply := range r.Replies {
		lines := slices.DeleteFunc(strings.Split(prose(reply), "\n"), func(line string) bool { return line == "" })
		fmt.Fprintf(out, "\nBaton, in the thread:\n  > %s\n", strings.Join(lines, "\n  > "))
	}
	if err := r.Err(); err != nil {
		return err
	}
	_, err := fmt.Fprintf(out, "\nExactly one reply. The turn went on %.1f s after its worker was killed.\n",
		r.RecoverySeconds)
	return err
}
