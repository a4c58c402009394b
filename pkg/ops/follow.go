package ops

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/intake"
	"github.com/baton-agent/baton/pkg/internal/conversation/status"
	"github.com/baton-agent/baton/pkg/internal/conversation/wait"
	"github.com/baton-agent/baton/pkg/internal/state"
	"github.com/baton-agent/baton/pkg/model"
)

const (
	// The log is read again after pollFirst, and while nothing is new less and less often, down to pollLast.
	pollFirst, pollLast = 50 * time.Millisecond, time.Second
	// stallCheck is how often Follow checks why the log has stopped growing.
	stallCheck = 3 * time.Second
	// stallLimit gives the heartbeat two chances to make up for a lost wake.
	stallLimit = 2*time.Minute + 10*time.Second
)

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

// Follow reads the log as it grows, until the turn that a request opened has ended or is blocked. It passes each update
// to on, and stops at on's first error. Ending it does not stop the turn.
//
// It returns [ErrRefused] if the request opened no turn, or the log cannot be read. It returns [ErrStalled] if the
// agent is paused, workers have backed off, or work has been overdue for two minutes.
func (c *Client) Follow(ctx context.Context, id, mail string, on func(Update) error) (Reply, error) {
	name, head, err := c.find(ctx, id)
	if err != nil {
		return Reply{}, err
	}
	f := &follower{timelineBuilder: newTimelineBuilder(), mail: mail}
	replay := &state.Replay{Blobs: c.store, OnEvent: f.event}
	from := max(head.Checkpoint-timelineEntries, 0)
	heard, checked := c.now(), c.now()
	for pause := pollFirst; ; pause = min(pause+pause/4, pollLast) {
		records, err := c.store.Log(ctx, name, from)
		if err == nil {
			err = cmp.Or(replay.Run(ctx, records), replay.Damage)
		}
		if state.Unreadable(err) {
			err = unreadable(name, err)
		}
		if err == nil {
			err = f.flush(on)
		}
		if err != nil {
			return Reply{}, err
		}
		if reply, done := f.reply(&replay.State); done {
			reply.Conversation = string(name)
			return reply, nil
		}
		if err := f.dropped(&replay.State); err != nil {
			return Reply{}, err
		}
		if len(records) > 0 {
			from = replay.Seq + 1
			pause = pollFirst
			heard, checked = c.now(), c.now()
		} else if c.now().Sub(checked) >= stallCheck {
			if err := c.stalled(ctx, name, &replay.State, f.turn, c.now().Sub(heard)); err != nil {
				return Reply{}, err
			}
			checked = c.now()
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return Reply{}, context.Cause(ctx)
		}
	}
}

// stalled returns an error if no worker is going to get on with a turn soon. Turn zero has not been opened.
func (c *Client) stalled(ctx context.Context, id conversation.ID, s *conversation.State, turn int, silence time.Duration) error {
	head, err := c.store.Head(ctx, id)
	if err != nil {
		return err
	}
	overdue := turn == 0 || head.Due != 0 && c.now().Sub(head.Due.UTC()) >= stallLimit
	held := head.BackoffUntil != 0 || overdue && silence >= stallLimit
	t := s.Turn(turn)
	lacksWorker := head.Holder == "" && t != nil && t.Phase != conversation.PhaseWaiting
	if !held && lacksWorker {
		if held, err = c.store.Paused(ctx, s.Agent); err != nil {
			return err
		}
	}
	if !held {
		return nil
	}
	timeline, err := c.Timeline(ctx, string(id))
	switch {
	case err != nil:
		return err
	case timeline.Unreadable != "":
		return errorf(ErrRefused, "%s", timeline.Why)
	}
	return errorf(ErrStalled, "%s", timeline.Why)
}

// follower picks one turn's updates out of a timeline as it is built.
type follower struct {
	*timelineBuilder
	mail string
	turn int
	// answer is the turn's answer so far, and wrote what has been passed on of the present model call.
	answer, wrote string
	updates       []Update
}

func (f *follower) event(s *conversation.State, e *conversation.Entry, ev conversation.Event) {
	f.touched = nil
	f.timelineBuilder.event(s, e, ev)
	switch ev := ev.(type) {
	case *intake.Routed:
		if ev.Mail == f.mail {
			f.turn = ev.Turn
		}
	case *conversation.ModelStarted:
		f.wrote = ""
	case *conversation.Wrote:
		f.write(ev.Turn, ev.Text)
	case *conversation.ModelEnded: // The last piece of text has no event of its own.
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
	case *wait.Opened:
		if ev.Kind() == wait.KindApproval {
			f.span("wait", ev.ID).Text = ev.Input()
		}
	}
	for _, i := range slices.Compact(f.touched) {
		span := f.Spans[i]
		inTurn := f.turn != 0 && span.Turn == f.turn
		if inTurn && slices.Contains([]string{"tool", "wait", "note"}, span.Kind) {
			f.updates = append(f.updates, Update{Span: &span})
		}
	}
}

func (f *follower) write(turn int, text string) {
	if turn == f.turn && text != "" {
		f.wrote += text
		f.updates = append(f.updates, Update{Text: text})
	}
}

func (f *follower) reply(s *conversation.State) (r Reply, done bool) {
	f.keepTurns(s, nil)
	turn, ok := f.turns[f.turn]
	return Reply{Text: f.answer, Turn: turn}, ok && (turn.Ending != "" || turn.Stage == string(status.Blocked))
}

func (f *follower) flush(on func(Update) error) error {
	for _, u := range f.updates {
		if err := on(u); err != nil {
			return err
		}
	}
	f.updates = nil
	return nil
}

// dropped returns an error if the request has been taken, and no turn has it or will get it.
func (f *follower) dropped(s *conversation.State) error {
	inInbox := slices.ContainsFunc(s.Inbox, func(p *intake.Item) bool { return p.ID == f.mail })
	if !s.HasTaken(f.mail) || s.Turn(f.turn) != nil || inInbox {
		return nil
	}
	if reason := f.span("mail", f.mail).Detail; f.turn == 0 && reason != "" {
		return errorf(ErrRefused, "the request opened no turn: %s", reason)
	}
	return errorf(ErrRefused, "the request's record is gone, since the conversation was forgotten or repaired")
}
