package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/baton-agent/baton/pkg/ops"
)

// maxValueBytes bounds what is read. A longer value could not be stored.
const maxValueBytes = 64 << 10

// secretChange is what the commands print as JSON. It never has a value.
type secretChange struct {
	Name string `json:"name"`
	// Outcome is "stored", "removed" or "rotated". Function is the one that can read what was stored.
	Outcome  string `json:"outcome"`
	Function string `json:"function,omitempty"`
}

func secretsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "secrets",
		Short: "Set a deployed stack's secrets",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.PersistentFlags().Bool("json", false, "print JSON")
	cmd.AddCommand(setSecretCommand(), unsetSecretCommand(), rotateWakeKeyCommand())
	return cmd
}

func setSecretCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set NAME --stack NAME",
		Short: "Store a secret, from a hidden prompt or standard input",
		Long: "Store a secret where only the function that needs it can read it: SLACK_SIGNING_SECRET for ingress, a key\n" +
			"of api_keys (with --api) for the HTTP API, and any other for the worker. The value comes from a hidden prompt or\n" +
			"standard input, so that it stays out of your history.",
		Example: "  baton secrets set SLACK_BOT_TOKEN --stack baton\n  baton secrets set OPS_TOKEN --stack baton < token.txt",
		Args:    exactly("the secret's name; its value comes from a hidden prompt or standard input"),
	}
	stack, api := stackFlag(cmd), apiFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name := args[0]
		if err := ops.CheckSecretName(name); err != nil {
			return err
		}
		client, err := openStack(cmd.Context(), *stack)
		if err != nil {
			return err
		}
		value, err := readValue(cmd, name)
		if err != nil {
			return err
		}
		function := "api"
		if *api {
			err = client.SetAPIKey(cmd.Context(), name, value)
		} else {
			function, err = client.SetSecret(cmd.Context(), name, value)
		}
		if err != nil {
			return err
		}
		return printResult(cmd, secretChange{name, "stored", function},
			"Stored %s. The %s function sees it within five minutes.", name, function)
	}
	return cmd
}

func apiFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("api", false, "the secret is one of api_keys, which only the HTTP API may read")
}

func readValue(cmd *cobra.Command, name string) (string, error) {
	in := cmd.InOrStdin()
	read := func() ([]byte, error) { return io.ReadAll(io.LimitReader(in, maxValueBytes+1)) }
	if file, ok := in.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		fd := int(file.Fd())
		before, err := term.GetState(fd)
		if err != nil {
			return "", fmt.Errorf("hide the input: %w", err)
		}
		defer func() { _ = term.Restore(fd, before) }() // Or Ctrl-C would leave the terminal without its echo.
		fmt.Fprintf(cmd.ErrOrStderr(), "%s (hidden): ", name)
		defer fmt.Fprintln(cmd.ErrOrStderr())
		read = func() ([]byte, error) { return term.ReadPassword(fd) }
	}
	data, err := interruptibly(cmd.Context(), read)
	if err != nil {
		return "", fmt.Errorf("read the value: %w", err)
	}
	if len(data) > maxValueBytes {
		return "", errors.New("the value is over the limit of 64 KiB")
	}
	return strings.TrimPrefix(string(data), "\ufeff"), nil // Some editors start a file with a byte order mark.
}

func interruptibly(ctx context.Context, read func() ([]byte, error)) ([]byte, error) {
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return data, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func unsetSecretCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "unset NAME --stack NAME", Short: "Remove a secret", Args: exactly("the secret's name")}
	stack, api := stackFlag(cmd), apiFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		client, err := openStack(cmd.Context(), *stack)
		if err != nil {
			return err
		}
		unset := client.UnsetSecret
		if *api {
			unset = client.UnsetAPIKey
		}
		if err := unset(cmd.Context(), args[0]); err != nil {
			return err
		}
		return printResult(cmd, secretChange{Name: args[0], Outcome: "removed"},
			"Removed %s. A function may go on using it for five minutes.", args[0])
	}
	return cmd
}

func rotateWakeKeyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rotate-wake-key --stack NAME",
		Short: "Replace the key that signs wakes and callback URLs",
		Long: "Replace the key that signs wakes. The old key is accepted until the next rotation, so that wakes on their way still\n" +
			"count. To be rid of a leaked key, rotate twice, five minutes apart.",
		Args: cobra.NoArgs,
	}
	stack := stackFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		client, err := openStack(cmd.Context(), *stack)
		if err != nil {
			return err
		}
		if err := client.RotateWakeKey(cmd.Context()); err != nil {
			return err
		}
		return printResult(cmd, secretChange{Name: "BATON_WAKE_KEY", Outcome: "rotated"},
			"The wake key is replaced. The old one is accepted until the next rotation.")
	}
	return cmd
}

// printResult prints v if --json was given, and otherwise the words.
func printResult(cmd *cobra.Command, v any, format string, args ...any) (err error) {
	if asJSON, _ := cmd.Flags().GetBool("json"); asJSON { // It is inherited from `secrets`.
		return printJSON(cmd, v)
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), format+"\n", args...)
	return err
}
