package ops

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/state"
	"github.com/baton-agent/baton/pkg/model"
)

const (
	// askPrefix cannot begin the id of an API caller's conversation, since no project's name has a dot.
	askPrefix = "api:baton.ask:"
	// MaxRequest is the most text in a [Request], in bytes.
	MaxRequest = 100 << 10
	// The log is read again after pollFirst, and while nothing is new less and less often, down to pollLast.
	pollFirst, pollLast = 50 * time.Millisecond, time.Second
)

// Request is something to ask an agent, with the authority of an API caller named after the AWS principal.
type Request struct {
	Text string
	// Conversation is that of an earlier request. Without one, a new one is opened with Agent, whose name is not checked.
	Conversation, Agent string
}

// Update is news of a request. One field is set.
type Update struct {
	// Text is the next piece of what the model writes, which includes what it says before a tool call.
	Text string
	// Discard takes back the text since the last update that had none, because its model call was lost.
	Discard bool
	// Span is a tool call or a wait of the turn that has begun or ended, or a note.
	Span *Span
}

// Reply is how a request's turn stands.
type Reply struct {
	Conversation string `json:"conversation"`
	Text         string `json:"text"`
	Turn         Turn   `json:"turn"`
}

// Ask sends a request, and returns the ids that [Client.Follow] takes.
func (c *Client) Ask(ctx context.Context, r Request) (id, mail string, err error) {
	name := conversation.ID(askPrefix + strings.ToLower(rand.Text()[:12]))
	switch {
	case strings.TrimSpace(r.Text) == "":
		return "", "", errorf(ErrInvalid, "the request is empty")
	case len(r.Text) > MaxRequest:
		return "", "", errorf(ErrInvalid, "the request is longer than %d KiB", MaxRequest>>10)
	case !utf8.ValidString(r.Text):
		return "", "", errorf(ErrInvalid, "the request is not UTF-8 text")
	case r.Conversation == "":
	case !strings.HasPrefix(r.Conversation, askPrefix):
		return "", "", errorf(ErrInvalid, "only a conversation that `baton ask` opened can be continued, and its id begins with %s", askPrefix)
	default:
		if name, _, err = c.load(ctx, r.Conversation); err != nil {
			return "", "", err
		}
	}
	who, err := c.principal(ctx)
	if err != nil {
		return "", "", err
	}
	actor := conversation.Actor{Person: conversation.Person{ID: who}, Via: conversation.ViaAPI, Impersonal: true}
	mail, err = c.send(ctx, name, conversation.Mail{
		Kind: conversation.MailMessage, From: who, Agent: r.Agent,
		Message: &conversation.Said{Text: r.Text, Execution: &conversation.Execution{Actor: actor, Stream: true}},
	})
	return string(name), mail, err
}

// Follow reads the log as it grows, until the turn that a request opened has ended or is blocked. It passes each update
// to on, and stops at on's first error. Ending it does not stop the turn.
func (c *Client) Follow(ctx context.Context, id, mail string, on func(Update) error) (Reply, error) {
	name, head, err := c.find(ctx, id)
	if err != nil {
		return Reply{}, err
	}
	f := &follower{story: newStory(), mail: mail}
	w := &walk{blobs: c.store, before: f.event}
	for from, pause := max(head.Checkpoint-timelineEntries, 0), pollFirst; ; pause = min(pause+pause/4, pollLast) {
		records, err := c.store.Log(ctx, name, from)
		if err == nil {
			err = cmp.Or(w.run(ctx, records), w.trouble)
		}
		if state.Unreadable(err) {
			err = errorf(ErrRefused, "%s cannot be read: %w; see `baton repair --help`", name, err)
		}
		for _, u := range f.updates {
			if err == nil {
				err = on(u)
			}
		}
		if err != nil {
			return Reply{}, err
		}
		if f.updates = nil; len(records) > 0 {
			from, pause = w.seq+1, pollFirst
		}
		if reply, done := f.reply(&w.state); done {
			reply.Conversation = string(name)
			return reply, nil
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return Reply{}, context.Cause(ctx)
		}
	}
}

// follower picks one turn's news out of a story.
type follower struct {
	*story
	mail string
	turn int
	// answer is the turn's answer so far, and wrote what has been passed on of the present model call.
	answer, wrote string
	updates       []Update
}

func (f *follower) event(s *conversation.State, e *conversation.Entry, ev conversation.Event) {
	f.touched = nil
	f.story.event(s, e, ev)
	switch ev := ev.(type) {
	case *conversation.Routed:
		if ev.Mail == f.mail {
			f.turn = ev.Turn
		}
	case *conversation.ModelStarted:
		f.wrote = ""
	case *conversation.Wrote:
		f.write(ev.Turn, ev.Text)
	case *conversation.ModelEnded: // The last batch is not logged apart.
		if rest, ok := strings.CutPrefix(model.Text(ev.Parts), f.wrote); ok && ev.Stop != model.Refused {
			f.write(ev.Turn, rest)
		}
	case *conversation.Discarded:
		if ev.Turn == f.turn {
			f.updates = append(f.updates, Update{Discard: true})
		}
	case *conversation.TurnAnswered:
		if ev.Turn == f.turn {
			f.answer = strings.TrimSpace(f.answer + "\n\n" + ev.Text)
		}
	case *conversation.WaitOpened:
		if ev.Kind == conversation.WaitApproval {
			f.span("wait", ev.ID).Text = ev.Input
		}
	}
	for _, i := range slices.Compact(f.touched) {
		if span := f.Spans[i]; f.turn != 0 && span.Turn == f.turn && slices.Contains([]string{"tool", "wait", "note"}, span.Kind) {
			f.updates = append(f.updates, Update{Span: &span})
		}
	}
}

func (f *follower) write(turn int, text string) {
	if turn == f.turn && text != "" {
		f.wrote, f.updates = f.wrote+text, append(f.updates, Update{Text: text})
	}
}

func (f *follower) reply(s *conversation.State) (r Reply, done bool) {
	f.keepTurns(s, nil)
	turn, ok := f.turns[f.turn]
	return Reply{Text: f.answer, Turn: turn}, ok && (turn.Ending != "" || turn.Stage == string(conversation.Blocked))
}
