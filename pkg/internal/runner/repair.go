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
			if m, err := item.Mail(ctx, s.Platform.Store); err != nil && !state.Unreadable(err) {
				return err
			} else if m.Repair != nil {
				repairs = append(repairs, m.Repair)
			}
		}
		return err
	})
	return repairs, err
}

// repairAsked cuts a back-off short. It does not follow a crash, so a conversation that kills workers stays slowed.
func (s *slice) repairAsked(ctx context.Context, old state.Head) bool {
	if old.BackoffUntil == 0 {
		return false
	}
	repairs, _ := s.repairs(ctx) // If the mailbox cannot be read, the back-off stands.
	return len(repairs) > 0
}

// repair is load for a log that cannot be folded. With an operator's leave, it appends a checkpoint of the last good
// state, which is also rule 3's fence. Without, it returns cause. The damaged entries stay where they are.
func (s *slice) repair(ctx context.Context, old state.Head, cause error) error {
	repairs, err := s.repairs(ctx)
	if err != nil || len(repairs) == 0 {
		return cause
	}
	for won := false; !won; {
		var v *state.Salvage
		err := persist(ctx, func(ctx context.Context) (err error) {
			v, err = state.ReadSalvage(ctx, s.Platform.Store, s.id, old.Checkpoint, s.now())
			return err
		})
		switch {
		case err != nil:
			return err
		case v.Epoch > s.journal.epoch:
			return errReplaced
		case v.Cause == nil: // An earlier holder's repair has landed late.
			return s.load(ctx, old)
		case !slices.ContainsFunc(repairs, func(r *mail.Repair) bool { return r.Log && r.After == v.After }):
			return cause
		}
		v.State.Agent, v.State.Joined = cmp.Or(v.State.Agent, old.Agent), v.State.Joined || old.Audience != ""
		s.journal.Replica = state.Replica{Seq: v.Last}
		// If the last holder took the slot, its entry cannot be folded either, and is lost with the rest.
		if won, err = s.journal.append(ctx, v.State.Salvage(v.Loss, s.now()).Events()...); err != nil && !state.Unreadable(err) {
			return err
		}
		if won {
			s.log.Warn("repaired", "lastGood", v.After, "lost", v.Last-v.After, "cause", v.Cause)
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
