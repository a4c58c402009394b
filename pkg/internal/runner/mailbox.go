package runner

import (
	"context"
	"log/slog"
	"slices"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/state"
)

// mailbox is the slice's last reading of the mail.
type mailbox struct {
	store state.Store
	id    conversation.ID
	log   *slog.Logger
	// seen is the head's mail counter from before that reading.
	seen  int64
	items []state.MailItem
	// mail has an element for each item that could be read. One that the log already has is only an id.
	mail []conversation.Mail
	// unreadable is why an item could not be read. The slice then finishes what is running, and backs off.
	unreadable error
}

func (m *mailbox) read(ctx context.Context, seen int64, s *conversation.State) error {
	items, err := m.store.Mailbox(ctx, m.id)
	if err != nil {
		return err
	}
	if err := m.open(ctx, items, s); err != nil {
		return err
	}
	m.seen = seen
	return nil
}

func (m *mailbox) open(ctx context.Context, items []state.MailItem, s *conversation.State) error {
	mail := make([]conversation.Mail, 0, len(items))
	unreadable := map[string]error{}
	for _, item := range items {
		if s.HasTaken(item.ID) {
			mail = append(mail, conversation.Mail{ID: item.ID})
			continue
		}
		opened, err := item.Mail(ctx, m.store)
		switch {
		case state.Unreadable(err):
			unreadable[item.ID] = err
		case err != nil:
			return err
		default:
			mail = append(mail, opened)
		}
	}
	m.items = items
	m.mail = withoutGivenUp(mail)
	m.unreadable = stillUnreadable(unreadable, mail)
	return nil
}

// discard deletes the items that the log has taken. One that stays is recognised, and deleted by a later slice.
func (m *mailbox) discard(ctx context.Context, s *conversation.State) {
	taken := slices.DeleteFunc(slices.Clone(m.items), func(item state.MailItem) bool { return !s.HasTaken(item.ID) })
	if len(taken) == 0 {
		return
	}
	if err := state.Discard(ctx, m.store, m.id, taken); err != nil {
		m.log.Warn("could not delete mail that was taken", "error", err)
	}
}
