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
	// MailEdit and MailDelete change the message that Target names.
	MailEdit   MailKind = "edit"
	MailDelete MailKind = "delete"
	// MailStop ends the turn that Target opened or, with none, the work that was asked for before it was sent.
	MailStop MailKind = "stop"
	// MailResume continues a blocked or resumable turn, or runs a stopped one again.
	MailResume MailKind = "resume"
	// MailForget erases the conversation once no work is under way.
	MailForget MailKind = "forget"

	// Each of these has the field of its name.
	MailDecision MailKind = "decision"
	MailSettle   MailKind = "settle"
	MailAsk      MailKind = "ask"
	MailTask     MailKind = "task"
	MailReport   MailKind = "report"
	MailReceipt  MailKind = "receipt"
	MailOrder    MailKind = "order"
	MailVisit    MailKind = "visit"
	MailRepair   MailKind = "repair"
)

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
	// Agent is the agent for a conversation that this mail opens. Empty leaves it to the config.
	Agent string `json:"agent,omitempty"`
	// Target is the id of the mail that this one is about. If that has not come yet, this one waits for it.
	Target string `json:"target,omitempty"`
	// Turn is the target of MailResume. Zero means the newest turn that can be resumed.
	Turn int `json:"turn,omitempty"`
	// Share is set if a plan resumes a stage.
	Share *Share `json:"share,omitempty"`

	// Message is set for a message, an edit and a deletion.
	Message  *Said     `json:"message,omitempty"`
	Decision *Decision `json:"decision,omitempty"`
	Settle   *Settle   `json:"settle,omitempty"`
	Ask      *Wait     `json:"ask,omitempty"`
	Task     *Task     `json:"task,omitempty"`
	Report   *Report   `json:"report,omitempty"`
	Receipt  *Receipt  `json:"receipt,omitempty"`
	Order    *Order    `json:"order,omitempty"`
	Visit    *Visit    `json:"visit,omitempty"`
	Repair   *Repair   `json:"repair,omitempty"`
}

// Said is a message as its sender wrote it.
type Said struct {
	// TS is Slack's id for the message.
	TS   string `json:"ts,omitempty"`
	Text string `json:"text"`
	// Quoted is what came with it and is not the sender's own words: attachments, previews and forwarded messages.
	Quoted string       `json:"quoted,omitempty"`
	Files  []Attachment `json:"files,omitempty"`
	// Addressed is set for a mention or a direct message, and Summons for an edit that adds a mention.
	Addressed bool `json:"addressed,omitempty"`
	Summons   bool `json:"summons,omitempty"`
	// Bot is the id of the bot that posted it, and BotName its name.
	Bot     string `json:"bot,omitempty"`
	BotName string `json:"botName,omitempty"`
	// DM and Shared are what the event says of the place, and Foreign that the sender's workspace is not ours.
	DM      bool `json:"dm,omitempty"`
	Shared  bool `json:"shared,omitempty"`
	Foreign bool `json:"foreign,omitempty"`
	// Execution is set for a request over the API.
	Execution *Execution `json:"execution,omitempty"`
}

// Attachment is a file that is still at Slack.
type Attachment struct {
	Name      string `json:"name"`
	MediaType string `json:"mediaType,omitempty"`
	URL       string `json:"url,omitempty"`
	Size      int    `json:"size,omitempty"`
}

// Execution is what the API adds to a request. Such a request is a turn of its own, and never steers another.
type Execution struct {
	Actor Actor `json:"actor"`
	// Stream logs the answer's text in batches as it is written.
	Stream bool `json:"stream,omitempty"`
	// History goes before the request.
	History []Message `json:"history,omitempty"`
}

// wholeByKind says, for each kind of mail, whether this piece has the content that the kind needs.
func (m *Mail) wholeByKind() map[MailKind]bool {
	return map[MailKind]bool{
		MailMessage: m.Message != nil, MailEdit: m.Message != nil && m.Target != "", MailDelete: m.Message != nil && m.Target != "",
		MailStop: true, MailResume: true, MailForget: true, MailDecision: m.Decision != nil, MailSettle: m.Settle != nil,
		MailAsk: m.Ask != nil, MailTask: m.Task != nil, MailReport: m.Report != nil, MailReceipt: m.Receipt != nil,
		MailOrder: m.Order != nil && (m.Order.Action == OrderCreate) == (m.Order.Definition != nil), MailVisit: m.Visit != nil,
		MailRepair: m.Repair != nil,
	}
}

func (m *Mail) validate() error {
	whole, known := m.wholeByKind()[m.Kind]
	switch {
	case !known:
		return fmt.Errorf("%w: mail of kind %.40q", ErrNewer, m.Kind)
	case m.ID == "" || len(m.ID) > MaxMailID:
		return fmt.Errorf("%w: a mail id has 1 to %d bytes", ErrCorrupt, MaxMailID)
	case !whole:
		return fmt.Errorf("%w: mail %q lacks its content", ErrCorrupt, m.ID)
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
