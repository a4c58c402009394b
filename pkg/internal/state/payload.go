package state

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
)

// maxInline is the most that an item holds. It is far below DynamoDB's 400 KB, since S3 is cheaper from here on.
const maxInline = 64 << 10

// orphanAge is how old a mail blob must be before we can be sure that no item is about to name it.
const orphanAge = time.Hour

// BlobKey names content that the log refers to. seq is at most the number of the entry that will name it, which
// lets an erasure tell the forgotten past from what came after.
func BlobKey(id conversation.ID, seq int64, name string) string {
	return fmt.Sprintf("%s/log/%012d-%s", id, seq, name)
}

// Pack returns data as a payload, after writing it to the blob key if it is too large for an item.
func Pack(ctx context.Context, b Blobs, key string, data []byte) (Payload, error) {
	if len(data) <= maxInline {
		return Payload{Body: data}, nil
	}
	return Payload{Blob: key}, b.PutBlob(ctx, key, data)
}

func (p Payload) unpack(ctx context.Context, b Blobs) ([]byte, error) {
	if p.Blob == "" {
		return p.Body, nil
	}
	data, err := b.GetBlob(ctx, p.Blob)
	if errors.Is(err, ErrNotFound) {
		return nil, fmt.Errorf("%w: the object %s is missing from the bucket", conversation.ErrCorrupt, p.Blob)
	}
	return data, err
}

// Entry decodes a record, and returns its stored size.
func (r Record) Entry(ctx context.Context, b Blobs) (*conversation.Entry, int, error) {
	if r.damage != nil {
		return nil, 0, fmt.Errorf("entry %d: %w", r.Seq, r.damage)
	}
	data, err := r.unpack(ctx, b)
	if err != nil {
		return nil, 0, fmt.Errorf("entry %d: %w", r.Seq, err)
	}
	entry, err := conversation.DecodeEntry(data)
	if err != nil {
		return nil, 0, fmt.Errorf("entry %d: %w", r.Seq, err)
	}
	return entry, len(data), nil
}

// Mail decodes an item.
func (m MailItem) Mail(ctx context.Context, b Blobs) (conversation.Mail, error) {
	data, err := m.unpack(ctx, b)
	if err != nil {
		return conversation.Mail{}, err
	}
	mail, err := mail.Decode(data)
	if err == nil && mail.ID != m.ID {
		err = fmt.Errorf("%w: the item holds other mail", conversation.ErrCorrupt)
	}
	if err != nil {
		return conversation.Mail{}, fmt.Errorf("mail %q: %w", m.ID, err)
	}
	return mail, nil
}

// Deliver stores mail and then announces it in the head (the protocol's rule 1). The caller then sends a wake.
func Deliver(ctx context.Context, s Store, id conversation.ID, m conversation.Mail, now time.Time) error {
	if !id.Valid() {
		return fmt.Errorf("deliver: %.60q is not a conversation id", id)
	}
	data, err := m.Encode()
	if err != nil {
		return err
	}
	// The key follows from the content, so other mail with the same id cannot overwrite the first one's blob.
	payload, err := Pack(ctx, s, fmt.Sprintf("%s/mail/%s", id, ident.Digest(string(data))), data)
	if err != nil {
		return err
	}
	if err := s.PutMail(ctx, id, MailItem{ID: m.ID, Payload: payload}); err != nil {
		return err
	}
	// Even for a repeat: the first delivery may have died between the two writes.
	return s.Announce(ctx, id, conversation.At(now))
}

// Discard deletes mail that the log has taken.
func Discard(ctx context.Context, s Store, id conversation.ID, items []MailItem) error {
	var ids, blobs []string
	for _, m := range items {
		ids = append(ids, m.ID)
		if m.Blob != "" {
			blobs = append(blobs, m.Blob)
		}
	}
	if len(blobs) > 0 {
		if err := s.DeleteBlobs(ctx, blobs); err != nil {
			return err
		}
	}
	return s.DeleteMail(ctx, id, ids)
}

// blankFor is how long an erased entry keeps its slot. That outlasts any stalled worker that might still write there.
const blankFor = 7 * 24 * time.Hour

// Erase empties the entries before a checkpoint, and deletes their blobs and those of mail that is gone.
func Erase(ctx context.Context, s Store, id conversation.ID, checkpoint int64, now time.Time) error {
	if err := s.Blank(ctx, id, checkpoint, now.Add(blankFor)); err != nil {
		return err
	}
	blobs, err := s.ListBlobs(ctx, string(id)+"/")
	if err != nil || len(blobs) == 0 {
		return err
	}
	mailbox, err := s.Mailbox(ctx, id)
	if err != nil {
		return err
	}
	waiting := map[string]bool{}
	for _, m := range mailbox {
		waiting[m.Blob] = true
	}
	var gone []string
	for _, b := range blobs {
		if strings.HasPrefix(b.Key, string(id)+"/mail/") {
			if !waiting[b.Key] && now.Sub(b.Modified) > orphanAge {
				gone = append(gone, b.Key)
			}
		} else if b.Key < BlobKey(id, checkpoint, "") {
			gone = append(gone, b.Key)
		}
	}
	return s.DeleteBlobs(ctx, gone)
}
