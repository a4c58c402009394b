package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/spf13/cobra"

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
	return cmd.Flags().String("stack", "", "the deployed stack's `NAME`; credentials and region come from the usual AWS settings")
}

func openStack(ctx context.Context, name string) (*ops.Client, error) {
	if name == "" {
		return nil, errors.New("say which deployment with --stack NAME")
	}
	cfg, err := config.LoadDefaultConfig(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the AWS settings: %w", err)
	}
	return ops.Open(ctx, cfg, name)
}

func jsonFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("json", false, "print JSON")
}

func printJSON(cmd *cobra.Command, v any) error {
	out := json.NewEncoder(cmd.OutOrStdout())
	out.SetIndent("", "  ")
	out.SetEscapeHTML(false)
	return out.Encode(v)
}
