package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"strings"
	"unicode"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/spf13/cobra"

	"github.com/baton-agent/baton/infra/internal/emulator"
	"github.com/baton-agent/baton/infra/internal/loopback"
	"github.com/baton-agent/baton/pkg/ops"
)

// exactly requires one argument. Its error repeats none of them, since one may be a secret.
func exactly(what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf("%s takes one argument: %s", cmd.Name(), what)
		}
		return nil
	}
}

func stackFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("stack", "",
		"the deployed stack's `NAME`; credentials and region come from the usual AWS settings")
}

func openStack(ctx context.Context, name string) (*ops.Client, error) {
	if name == "" {
		return nil, exitError{errors.New("say which deployment with --stack NAME"), exitUsage}
	}
	cfg, err := awsSettings(ctx)
	if err != nil {
		return nil, err
	}
	return ops.Open(ctx, cfg, name)
}

// awsSettings fetches no credentials. The first call does.
func awsSettings(ctx context.Context) (aws.Config, error) {
	cfg, err := config.LoadDefaultConfig(ctx)
	if err != nil {
		return cfg, fmt.Errorf("read the AWS settings: %w", err)
	}
	if u, err := url.Parse(aws.ToString(cfg.BaseEndpoint)); err == nil && loopback.Is(u.Hostname()) {
		// The stock client can lose an answer that comes very fast.
		cfg.HTTPClient = emulator.Config(u.String()).HTTPClient
	}
	return cfg, nil
}

// subject is a deployed stack, or a config file.
type subject interface {
	Doctor(context.Context) []ops.Finding
	Tools(context.Context) ([]ops.Tool, []ops.Finding, error)
}

func subjectFlags(cmd *cobra.Command) (open func() (subject, error)) {
	stack := stackFlag(cmd)
	path := cmd.Flags().String("config", "infra/agent.yaml", "the config `FILE` to look at, without --stack")
	worker := workerFlag(cmd)
	cmd.MarkFlagsMutuallyExclusive("stack", "config")
	cmd.MarkFlagsMutuallyExclusive("stack", "worker")
	return func() (subject, error) {
		// An empty --stack is an error, or a script's unset variable would check the wrong thing.
		if cmd.Flags().Changed("stack") {
			return openStack(cmd.Context(), *stack)
		}
		cfg, err := awsSettings(cmd.Context())
		return ops.Local{Path: *path, Worker: *worker, Getenv: os.Getenv, AWS: cfg}, err
	}
}

func workerFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("worker", "",
		"the `PATH` of your worker's folder or program, which is run to learn its Go tools")
}

// plain replaces unprintable characters, so that text from a service cannot control the terminal or break a table.
func plain(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text)
}

func jsonFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("json", false, "print JSON")
}

func printJSON(cmd *cobra.Command, v any) error {
	out := json.NewEncoder(jsonWriter{cmd.OutOrStdout()})
	out.SetIndent("", "  ")
	out.SetEscapeHTML(false)
	return out.Encode(v)
}

// printLine prints a value as one line of JSON, for output that is read as it comes.
func printLine(w io.Writer, v any) error {
	out := json.NewEncoder(jsonWriter{w})
	out.SetEscapeHTML(false)
	return out.Encode(v)
}
