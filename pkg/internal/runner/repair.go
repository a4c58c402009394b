package runner

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	"github.com/baton-agent/baton/pkg/internal/state"
)

// repairs returns the repairs that operators have asked for. It decodes no other mail, and takes none.
func (s *slice) repairs(ctx context.Context) (repairs []*mail.Repair, err error) {
	err = persist(ctx, func(ctx context.Context) error {
		items, err := s.Platform.Store.Mailbox(ctx, s.id)
		repairs = nil
		for _, item := range items {
			if !strings.HasPrefix(item.ID, mail.RepairPrefix) {
				continue
			}
			m, err := item.Mail(ctx, s.Platform.Store)
			if err != nil && !state.Unreadable(err) {
				return err
			}
			if m.Repair != nil {
				repairs = append(repairs, m.Repair)
			}
		}
		return err
	})
	return repairs, err
}

// repairAsked reports whether an operator has asked for a repair, which cuts a backoff short. It reports false after
// a crash, so that a conversation that kills workers is still slowed down.
func (s *slice) repairAsked(ctx context.Context, old state.Head) bool {
	if old.BackoffUntil == 0 {
		return false
	}
	repairs, _ := s.repairs(ctx) // If the mailbox cannot be read, the backoff stands.
	return len(repairs) > 0
}

// repair takes the place of load when the log cannot be folded. If an operator has asked for it, it appends a
// checkpoint of the last good state, which also fences the last holder out. If not, it returns cause. The damaged
// entries stay where they are.
func (s *slice) repair(ctx context.Context, old state.Head, cause error) error {
	repairs, err := s.repairs(ctx)
	if err != nil || len(repairs) == 0 {
		return cause
	}
	for won := false; !won; {
		var salvage *state.Salvage
		err := persist(ctx, func(ctx context.Context) (err error) {
			salvage, err = state.ReadSalvage(ctx, s.Platform.Store, s.id, old.Checkpoint, s.now())
			return err
		})
		switch {
		case err != nil:
			return err
		case salvage.Epoch > s.journal.epoch:
			return errReplaced
		case salvage.Cause == nil: // An earlier holder's repair has landed late.
			return s.load(ctx, old)
		case !slices.ContainsFunc(repairs, func(r *mail.Repair) bool { return r.Log && r.After == salvage.After }):
			return cause
		}
		// The head still knows some of what the lost entries said.
		salvage.State.Agent = cmp.Or(salvage.State.Agent, old.Agent)
		if old.Audience != "" {
			salvage.State.Joined = true
		}
		s.journal.Replica = state.Replica{Seq: salvage.Last}
		// If the last holder took the slot, its entry cannot be folded either, and is lost with the rest.
		won, err = s.journal.append(ctx, salvage.State.Salvage(salvage.Loss, s.now()).Events()...)
		if err != nil && !state.Unreadable(err) {
			return err
		}
		if won {
			s.log.Warn("repaired", "lastGood", salvage.After, "lost", salvage.Last-salvage.After, "cause", salvage.Cause)
		}
	}
	return persist(ctx, func(ctx context.Context) error { return s.mailbox.read(ctx, old.Mail, &s.journal.State) })
}

// stillUnreadable is why an item cannot be read, unless a repair in the mailbox gives that item up.
func stillUnreadable(unreadable map[string]error, mail []conversation.Mail) error {
	for _, m := range mail {
		if m.Repair != nil {
			for _, id := range m.Repair.Mail {
				delete(unreadable, id)
			}
		}
	}
	for _, err := range unreadable {
		return err
	}
	return nil
}
