package conversation

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// MailKind says what a piece of mail is.
type MailKind string

// The kinds of mail.
const (
	// MailMessage is something said in the conversation.
	MailMessage MailKind = "message"
	// MailStop ends the work that was asked for before it was sent.
	MailStop MailKind = "stop"
	// MailResume continues a blocked or resumable turn, or runs a stopped one again.
	MailResume MailKind = "resume"
	// MailForget erases the conversation once no work is under way.
	MailForget MailKind = "forget"
)

var mailKinds = []MailKind{MailMessage, MailStop, MailResume, MailForget}

// MaxMailID is the longest mail id, in bytes.
const MaxMailID = 256

// Mail is anything that arrives for a conversation.
type Mail struct {
	// ID is the same for every copy of one piece of mail.
	ID   string   `json:"id"`
	Kind MailKind `json:"kind"`
	// SentAt is the sender's time, which orders mail.
	SentAt Time `json:"sentAt"`
	// From is the sender's Slack user id or, from an operator, the AWS principal.
	From     string `json:"from,omitempty"`
	Operator bool   `json:"operator,omitempty"`
	// Message is set for MailMessage.
	Message *Said `json:"message,omitempty"`
	// Turn is the target of MailResume. Zero means the newest turn that can be resumed.
	Turn int `json:"turn,omitempty"`
}

// Said is a message as its sender wrote it.
type Said struct {
	// TS is Slack's id for the message.
	TS   string `json:"ts,omitempty"`
	Text string `json:"text"`
	// Addressed is set for a mention or a direct message.
	Addressed bool `json:"addressed,omitempty"`
}

func (m *Mail) validate() error {
	switch {
	case !slices.Contains(mailKinds, m.Kind):
		return fmt.Errorf("%w: mail of kind %q", ErrNewer, m.Kind)
	case m.ID == "" || len(m.ID) > MaxMailID:
		return fmt.Errorf("%w: a mail id has 1 to %d bytes", ErrCorrupt, MaxMailID)
	case m.Kind == MailMessage && m.Message == nil:
		return fmt.Errorf("%w: mail %q has no message", ErrCorrupt, m.ID)
	}
	return nil
}

// Encode checks the mail and returns its stored form.
func (m *Mail) Encode() ([]byte, error) {
	if err := m.validate(); err != nil {
		return nil, err
	}
	return marshal(m)
}

// DecodeMail reads stored mail. Its errors match [ErrCorrupt] or [ErrNewer].
func DecodeMail(data []byte) (Mail, error) {
	var m Mail
	if err := json.Unmarshal(data, &m); err != nil {
		return Mail{}, errors.Join(ErrCorrupt, err)
	}
	return m, m.validate()
}

// inOrder sorts a copy by the sender's time, then id, since mail has no order of arrival.
func inOrder(mail []Mail) []Mail {
	return slices.SortedFunc(slices.Values(mail), func(a, b Mail) int {
		return cmp.Or(cmp.Compare(a.SentAt, b.SentAt), cmp.Compare(a.ID, b.ID))
	})
}
