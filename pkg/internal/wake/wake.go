// Package wake sends and checks the signed messages that tell a worker to work on a conversation.
package wake

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/secrets"
)

const (
	// Lifetime is how long a signature is good for.
	Lifetime = time.Hour
	// Horizon is how far ahead a timer gets a delayed wake.
	Horizon = 3 * time.Minute
	// maxSkew is how far a signer's clock may run ahead of ours.
	maxSkew = 5 * time.Minute
	maxBody = 1024
)

// Every reason to refuse a wake matches ErrRejected.
var (
	ErrRejected  = errors.New("wake rejected")
	ErrMalformed = fmt.Errorf("%w: malformed", ErrRejected)
	ErrForged    = fmt.Errorf("%w: wrong signature", ErrRejected)
	ErrStale     = fmt.Errorf("%w: stale", ErrRejected)
)

type body struct {
	ConversationID conversation.ID   `json:"conversationId"`
	SignedAt       conversation.Time `json:"signedAt"`
	Signature      string            `json:"signature"`
}

func (b body) sign(key string) string {
	mac := hmac.New(sha256.New, []byte(key))
	_, _ = fmt.Fprintf(mac, "baton-wake-v1\n%s\n%d", b.ConversationID, b.SignedAt)
	return hex.EncodeToString(mac.Sum(nil))
}

// Sign returns a wake's body.
func Sign(key string, id conversation.ID, now time.Time) string {
	b := body{ConversationID: id, SignedAt: conversation.At(now)}
	b.Signature = b.sign(key)
	data, _ := json.Marshal(b) // Strings and a number always encode.
	return string(data)
}

// Verify returns the conversation that a wake names, if one of the keys signed it in the last hour.
func Verify(data string, now time.Time, keys ...string) (conversation.ID, error) {
	var b body
	dec := json.NewDecoder(bytes.NewReader([]byte(data)))
	dec.DisallowUnknownFields()
	if len(data) > maxBody || !json.Valid([]byte(data)) {
		return "", ErrMalformed
	}
	if dec.Decode(&b) != nil || !b.ConversationID.Valid() {
		return "", ErrMalformed
	}
	for _, key := range keys {
		if key == "" || !hmac.Equal([]byte(b.sign(key)), []byte(b.Signature)) {
			continue
		}
		expired := b.SignedAt < conversation.At(now.Add(-Lifetime))
		fromTheFuture := b.SignedAt > conversation.At(now.Add(maxSkew))
		if expired || fromTheFuture {
			return "", ErrStale
		}
		return b.ConversationID, nil
	}
	return "", ErrForged
}

// Waker signs wakes with the vault's key, and sends them.
type Waker struct {
	Queue   Queue
	Secrets *secrets.Vault
	Now     func() time.Time
}

// Request asks for a conversation to be woken at a time. A time in the past, or none, means at once.
type Request struct {
	ID conversation.ID
	At conversation.Time
}

// Send sends a wake for each request.
func (w Waker) Send(ctx context.Context, requests ...Request) error {
	key, err := w.Secrets.Get(ctx, secrets.WakeKey)
	if err != nil {
		return err
	}
	now := w.Now()
	messages := make([]Message, len(requests))
	for i, r := range requests {
		messages[i] = Message{Body: Sign(key, r.ID, now), Delay: r.At.Sub(conversation.At(now))}
	}
	return w.Queue.Send(ctx, messages...)
}

// Verify checks a wake against the present key and the previous one. An error that does not match [ErrRejected]
// means that the keys could not be had.
func (w Waker) Verify(ctx context.Context, data string) (conversation.ID, error) {
	id, err := w.verify(ctx, data)
	if errors.Is(err, ErrForged) { // The sender may have seen a new key before we did.
		return w.verify(secrets.Fresh(ctx), data)
	}
	return id, err
}

func (w Waker) verify(ctx context.Context, data string) (conversation.ID, error) {
	key, err := w.Secrets.Get(ctx, secrets.WakeKey)
	if err != nil {
		return "", err
	}
	previous, err := w.Secrets.Get(ctx, secrets.PreviousWakeKey)
	if err != nil && !errors.Is(err, secrets.ErrMissing) {
		return "", err
	}
	return Verify(data, w.Now(), key, previous)
}
