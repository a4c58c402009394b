package runner

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/metrics"
	"github.com/baton-agent/baton/pkg/internal/state"
)

// backOffFromFault leaves the log and the mail untouched. It puts the fault in the head, where `baton show` and
// `baton repair` find it.
func (s *slice) backOffFromFault(ctx context.Context, until conversation.Time, fault *conversation.Fault) (string, error) {
	fault.Cause = s.Platform.Secrets.Redact(fault.Cause)
	s.log.Error("the conversation has met a bug", "error", fault.Cause, "mail", fault.Mail, "stack", fault.Stack, "retryAt", until.UTC())
	s.Platform.Metrics.Count(metrics.UnreadableConversations, 1)
	stored, _ := json.Marshal(fault) // Strings always encode.
	return "backed off", s.lease.backOff(ctx, state.Update{Due: until, Fault: string(stored)})
}

// mayAbandon reports whether the last worker met a fault in the work under way, and an operator lets that work go.
func (l *loop) mayAbandon() bool {
	fault := l.found.ReadFault()
	if fault == nil || len(fault.Mail) > 0 {
		return false
	}
	return slices.ContainsFunc(l.mailbox.mail, func(m conversation.Mail) bool {
		return m.Repair != nil && m.Repair.Fault && len(m.Repair.Mail) == 0
	})
}

// abandon appends the checkpoint that gives up the work under way.
func (l *loop) abandon(ctx context.Context) error {
	in := conversation.Input{ID: l.id, Epoch: l.journal.epoch, Rules: l.agent.Rules(ctx), Now: l.now()}
	for {
		won, err := l.journal.append(ctx, l.journal.State.Abandon(l.journal.Seq, in).Events()...)
		if err != nil {
			return err
		}
		if won {
			l.log.Warn("repaired", "cause", l.found.ReadFault().Cause)
			return nil
		}
	}
}

// withoutGivenUp leaves out the mail that a repair gives up because it runs into a bug.
// The core then treats it as unreadable mail.
func withoutGivenUp(mail []conversation.Mail) []conversation.Mail {
	kept := slices.Clone(mail)
	for _, m := range mail {
		if m.Repair != nil {
			kept = slices.DeleteFunc(kept, m.Repair.GivesUp)
		}
	}
	return kept
}
