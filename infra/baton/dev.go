package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/baton-agent/baton/infra/internal/stack"
)

// stockConfig lets `baton dev` run in an empty folder.
const stockConfig = "agents:\n  default:\n    models: [auto]\n"

const devHelp = `Run Baton on this machine: the functions as child processes, an emulator for DynamoDB, SQS and S3, and a stand-in
for Slack. It listens only on loopback, and uses no AWS account. Stop it or kill it, and the data is there at the next start.

The functions get these from the environment, and any secret that the config names:
  SLACK_API_URL                           another Slack, in place of the stand-in
  SLACK_BOT_TOKEN, SLACK_SIGNING_SECRET   needed with SLACK_API_URL
  SLACK_APP_TOKEN, SLACK_BOT_TOKEN        needed with --socket-mode
  ANTHROPIC_API_KEY, ANTHROPIC_BASE_URL   with no key, the model "auto" is the scripted demo
  OPENAI_API_KEY, OPENAI_BASE_URL
  BATON_LEASE                             from 2s to 10m (default 10s)`

func devCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "dev", Short: "Run the whole stack on this machine", Long: devHelp, Args: cobra.NoArgs}
	opts, flags := stack.Defaults(), cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&opts.Addr, "addr", opts.Addr, "the loopback `ADDRESS` to listen on; port 0 takes a free one")
	flags.StringVar(&opts.Config, "config", "", "the config `FILE` (default: one agent, with the model \"auto\")")
	flags.StringVar(&opts.Data, "data", opts.Data, "the `DIR` that keeps the data; with \"\", nothing is kept")
	flags.StringVar(&opts.Functions, "functions", "",
		"a `DIR` with the binaries built from functions/ (default: the stock functions)")
	flags.StringSliceVar(&opts.Secrets, "secret", nil,
		"the `NAME` of a variable to pass to the worker, for a Go tool; may be repeated")
	flags.IntVar(&opts.Workers, "workers", opts.Workers, "how many workers can run at once")
	flags.DurationVar(&opts.WorkerTimeout, "worker-timeout", opts.WorkerTimeout,
		"how long one invocation of the worker may take")
	flags.DurationVar(&opts.Heartbeat, "heartbeat", opts.Heartbeat, "the time between heartbeats")
	flags.StringVar(&opts.AWSEndpoint, "aws-endpoint", "",
		"the `URL` of another emulator on this machine, in place of the embedded one")
	flags.BoolVar(&opts.SocketMode, "socket-mode", false, "serve a real Slack workspace, with no public URL")
	asJSON := flags.Bool("json", false, "print everything as lines of JSON, with the logs whole and the metrics")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		log := &devLog{out: cmd.OutOrStdout(), notices: cmd.ErrOrStderr(), asJSON: *asJSON}
		opts.ConfigText = []byte(stockConfig)
		opts.Getenv = os.Getenv
		opts.Output = log.line
		opts.Notice = log.notice
		s, err := stack.Start(cmd.Context(), opts)
		if err != nil {
			return err
		}
		log.ready(s)
		<-cmd.Context().Done()
		log.notice("stopping")
		return s.Close()
	}
	return cmd
}
