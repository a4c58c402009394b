package conversation

import (
	"cmp"
	"slices"
	"strings"

	"github.com/baton-agent/baton/pkg/model"
)

// Words with which the model speaks to the runtime.
const (
	// NoReply, alone, ends a turn without a post.
	NoReply = "NO_REPLY"
	// ReplaceDraft, at the start of an answer, drops what was written before a steer.
	ReplaceDraft = "REPLACE_DRAFT"
)

const (
	truncatedMark = "\n\n_This answer was cut off at the model's length limit. Ask me to go on for the rest._"
	draftNote     = "Your answer above has not been posted, because more has arrived. It will be posted with your " +
		"next answer added below it, so do not repeat it. If it is now wrong or unwanted, start your next answer with " +
		ReplaceDraft + " and it will be dropped. If there is nothing to add, answer " + NoReply + "."
)

// Answer is a model's final text that has been neither posted nor set aside.
type Answer struct {
	Text string     `json:"text"`
	Stop model.Stop `json:"stop"`
}

// Drafted sets an answer aside, because the model has not seen everything that was said.
type Drafted struct {
	Turn int    `json:"turn"`
	Text string `json:"text"`
}

func (ev *Drafted) apply(s *State, _ *Entry) error {
	return s.change(ev.Turn, func(t *Turn) { t.Draft, t.Attempt.Answer = ev.Text, nil })
}

// TurnAnswered means that the turn has its answer, and only the delivery is left.
type TurnAnswered struct {
	Turn int `json:"turn"`
	// Text is set in a conversation that has no thread to post it in.
	Text string `json:"text,omitempty"`
}

func (ev *TurnAnswered) apply(s *State, e *Entry) error {
	return s.change(ev.Turn, func(t *Turn) {
		t.enter(PhaseCompleting, e)
		t.Draft, t.Attempt.Answer, t.Owed, t.Parked = "", nil, nil, true
		t.Reply = strings.TrimSpace(t.Reply + "\n\n" + ev.Text)
	})
}

// reply joins the draft and the answer. silent is set if the model chose to say nothing.
func (t *Turn) reply() (text string, silent bool) {
	draft := t.Draft
	text = strings.TrimSpace(t.Attempt.Answer.Text)
	if rest, ok := strings.CutPrefix(text, ReplaceDraft); ok {
		draft, text = "", cmp.Or(strings.TrimSpace(strings.TrimPrefix(rest, ":")), NoReply)
	}
	if word := strings.Trim(text, "*_`. "); word == NoReply || word == AllClear && t.Actor.Via == ViaSchedule {
		draft = cmp.Or(draft, strings.Join(t.Owed, "\n\n"))
		return draft, draft == ""
	}
	if text != "" && t.Attempt.Answer.Stop == model.Truncated {
		text += truncatedMark
	}
	if draft != "" && text != "" {
		return draft + "\n\n" + text, false
	}
	return cmp.Or(text, draft), false
}

func (d *decision) answer(t *Turn) {
	text, silent := t.reply()
	switch stop := t.Attempt.Answer.Stop; {
	case stop == model.Refused:
		d.fail(t, Failure{Code: CodeRefused})
	case t.steered(), len(t.Unshown) > 0 && !t.Parked:
		d.emit(&Drafted{Turn: t.ID, Text: text})
		if text != "" {
			d.emit(&Noted{Turn: t.ID, Text: draftNote})
		}
	case silent && d.s.awaited(t) != nil:
		d.emit(&TurnAnswered{Turn: t.ID})
	case silent:
		d.end(t, &TurnEnded{Ending: Silent})
	case text == "" && stop == model.Truncated:
		d.fail(t, Failure{Code: CodeTruncated})
	case text == "":
		d.fail(t, Failure{Code: CodeEmpty})
	case d.ID.Kind() != KindThread:
		d.emit(&TurnAnswered{Turn: t.ID, Text: text})
	default:
		d.emit(&TurnAnswered{Turn: t.ID})
		d.say(Post{Kind: PostReply, Turn: t.ID, Text: text})
	}
}

// complete ends a turn once the last part of its reply is out, unless it has more to wait for or to hear.
func (d *decision) complete(t *Turn) {
	switch {
	case slices.ContainsFunc(d.s.Outbox, func(p Post) bool { return p.Kind == PostReply && p.Turn == t.ID }):
	case d.s.awaited(t) != nil, (len(t.Ready) > 0 || !t.Parked && len(t.Unshown) > 0) && t.AskedAt > d.s.StoppedAt:
		d.emit(&TurnRested{Turn: t.ID})
	default:
		d.end(t, &TurnEnded{Ending: Answered})
	}
}
