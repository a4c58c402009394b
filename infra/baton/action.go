package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton-agent/baton/pkg/ops"
)

// receipt is what came of an action.
type receipt struct {
	Conversation string `json:"conversation"`
	Mail         string `json:"mail"`
	// Outcome is "done", "ignored" or, if no worker has confirmed it, "stored".
	Outcome string `json:"outcome"`
	Why     string `json:"why,omitempty"`
}

// action is a command that sends mail, and waits to see what a worker makes of it.
type action struct {
	cmd    *cobra.Command
	wait   *time.Duration
	asJSON *bool
	// done, if set, tells whether the action has taken effect. Otherwise it has once a worker has read its mail.
	done func(t *ops.Timeline, mail string) bool
}

func newAction(cmd *cobra.Command) *action {
	return &action{
		cmd:    cmd,
		asJSON: jsonFlag(cmd),
		wait: cmd.Flags().Duration("wait", 30*time.Second,
			"how long to wait for a worker to confirm it; 0 does not wait"),
	}
}

// confirm waits for a worker, and says what came of the mail. verb, such as "Stopped", is printed on success.
func (a *action) confirm(client *ops.Client, id, mail, verb string) error {
	r, err := a.await(client, id, mail)
	if err != nil {
		return fmt.Errorf("the request is stored, but what came of it is not known: %w", err)
	}
	if *a.asJSON {
		err = printJSON(a.cmd, r)
	} else if r.Outcome == "done" {
		_, err = fmt.Fprintln(a.cmd.OutOrStdout(), plain(fmt.Sprintf("%s %s. %s", verb, r.Conversation, r.Why)))
	}
	switch {
	case r.Outcome == "ignored":
		return exitError{fmt.Errorf("it changed nothing: %s", r.Why), exitRefused}
	case r.Outcome == "stored" && *a.wait > 0:
		return exitError{
			fmt.Errorf("the request is stored and will take effect, but has not within %s. %s", *a.wait, r.Why),
			exitUnconfirmed,
		}
	case r.Outcome == "stored" && !*a.asJSON:
		remark(a.cmd, "The request is stored. `baton show` says what came of it.")
	}
	return err
}

func (a *action) await(client *ops.Client, id, mail string) (receipt, error) {
	ctx := a.cmd.Context()
	began := time.Now()
	told := false
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		t, err := client.Timeline(ctx, id)
		if err != nil {
			return receipt{}, err
		}
		r := receipt{Conversation: t.ID, Mail: mail, Outcome: "done", Why: t.Why}
		i := slices.IndexFunc(t.Spans, func(s ops.Span) bool { return s.Mail == mail })
		done := i >= 0 && t.Spans[i].Outcome != "unread"
		if a.done != nil {
			done = a.done(t, mail)
		}
		switch {
		case i >= 0 && (t.Spans[i].Outcome == "ignored" || t.Spans[i].Outcome == "skip"):
			r.Outcome = "ignored"
			r.Why = t.Spans[i].Detail
			return r, nil
		case done:
			return r, nil
		case time.Since(began) >= *a.wait:
			r.Outcome = "stored"
			return r, nil
		case !told && time.Since(began) > 2*time.Second:
			told = true
			remark(a.cmd, "The request is stored. Waiting for a worker to confirm it.")
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return receipt{}, ctx.Err()
		}
	}
}
