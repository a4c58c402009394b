package main

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton-agent/baton/infra/internal/stack"
	"github.com/baton-agent/baton/pkg/ops"
)

const conversationArgument = "a conversation's id, or a link to a message in Slack"

// opener finds the stack that the flags name.
type opener func() (*ops.Client, error)

// targetFlags adds --stack, and --data for the local stack, which is the default.
func targetFlags(cmd *cobra.Command) opener {
	name := stackFlag(cmd)
	data := cmd.Flags().String("data", stack.Defaults().Data,
		"the data `DIR` of the running local stack, without --stack")
	cmd.MarkFlagsMutuallyExclusive("stack", "data")
	return func() (*ops.Client, error) {
		// An empty --stack is an error, or a script's unset variable would act on the wrong stack.
		if cmd.Flags().Changed("stack") {
			return openStack(cmd.Context(), *name)
		}
		return stack.Find(*data)
	}
}

// onTarget gives a command its flags and a client. If its first argument is an id, that completes to a recent
// conversation's.
func onTarget(cmd *cobra.Command, run func(client *ops.Client, args []string) error) *cobra.Command {
	if strings.Contains(cmd.Use, "ID|LINK") {
		return onTargetWith(cmd, conversationIDs, run)
	}
	return onTargetWith(cmd, nil, run)
}

// onTargetWith is [onTarget] with other choices for the first argument, or none.
func onTargetWith(cmd *cobra.Command, first choices, run func(client *ops.Client, args []string) error) *cobra.Command {
	open := targetFlags(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		client, err := open()
		if err != nil {
			return err
		}
		return run(client, args)
	}
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if first == nil || len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return completer(open, first)(cmd, args, typed)
	}
	for name, values := range map[string]choices{"agent": agentNames, "conversation": askIDs} {
		_ = cmd.RegisterFlagCompletionFunc(name, completer(open, values)) // It fails if the command has no such flag.
	}
	return cmd
}

// timeValue is a flag that takes a time, or how long ago it was.
type timeValue struct {
	at   *time.Time
	text string
}

func timeFlag(cmd *cobra.Command, at *time.Time, name, initial, usage string) {
	v := &timeValue{at: at}
	_ = v.Set(initial) // An empty one leaves the zero time.
	cmd.Flags().Var(v, name, usage+": 90m, 24h or 7d ago, 2026-12-01 in UTC, or RFC 3339")
}

func (v *timeValue) String() string { return v.text }
func (*timeValue) Type() string     { return "TIME" }

func (v *timeValue) Set(text string) error {
	v.text = text
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if t, err := time.Parse(layout, text); err == nil {
			*v.at = t
			return nil
		}
	}
	ago, err := time.ParseDuration(text)
	if number, ok := strings.CutSuffix(text, "d"); ok {
		var days uint64
		days, err = strconv.ParseUint(number, 10, 16)
		ago = time.Duration(days) * 24 * time.Hour
	}
	if err != nil || ago < 0 {
		return errors.New("give a time such as 90m, 24h, 7d, 2026-12-01 or 2026-12-01T09:00:00Z")
	}
	*v.at = time.Now().Add(-ago)
	return nil
}
