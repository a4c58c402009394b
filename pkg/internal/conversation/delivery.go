package conversation

import (
	"fmt"
	"slices"
	"time"
)

// PostResult is the outcome of [SendPost]. With no Reason, the post stands in the thread.
type PostResult struct {
	Start Key
	TS    string
	// Reason is Slack's error code, or ours.
	Reason string
	// Retry is set if a later try may succeed, and Unsure if this one may have.
	Retry, Unsure bool
	RetryAfter    time.Duration
}

// PostDelayed closes a try that is to be repeated.
type PostDelayed struct {
	Post   int    `json:"post"`
	Until  Time   `json:"until"`
	Reason string `json:"reason"`
	Unsure bool   `json:"unsure,omitempty"`
}

func (ev *PostDelayed) apply(s *State, _ *Entry) error {
	s.Crashes = 0
	return s.changePost(ev.Post, func(p *Post) {
		p.Start, p.RetryAt, p.Unsure = Start{}, ev.Until, p.Unsure || ev.Unsure
		p.Tries++
	})
}

// PostEnded takes a post out of the outbox: delivered or, with a Reason, given up.
type PostEnded struct {
	Post   int    `json:"post"`
	TS     string `json:"ts,omitempty"`
	Reason string `json:"reason,omitempty"`
}

func (ev *PostEnded) apply(s *State, e *Entry) error {
	err := s.changePost(ev.Post, func(p *Post) {
		if p.Unsure && p.findable() && p.File == nil {
			s.Sweep.add(p, e.At)
		}
		if w, card := s.showing(p.ID); w != nil {
			if card.Posted = ev.TS != ""; !p.Unsure { // Otherwise an earlier copy may be the one that stays.
				card.TS = ev.TS
			}
		}
		if p.Channel != "" {
			s.opened(p, ev.TS)
		}
		// A notice about a crash is no progress past it.
		if p.Kind == PostReply || s.current() == nil || ev.Reason != "" && p.Edits == 0 {
			s.Crashes = 0
		}
	})
	s.Outbox = slices.DeleteFunc(s.Outbox, func(p Post) bool { return p.ID == ev.Post })
	return err
}

func (o PostResult) settle(d *decision) {
	switch p := d.s.posting(o.Start); {
	case p == nil:
	case o.Reason == "":
		d.emit(&PostEnded{Post: p.ID, TS: o.TS})
	default:
		d.delay(p, o)
	}
}

// delay sets a time for another try at a post, or gives it up if none could succeed.
func (d *decision) delay(p *Post, o PostResult) {
	if !o.Retry || p.Only != "" && p.Tries >= maxWhisperTries || d.Now.Sub(p.QueuedAt) >= deliveryLimit {
		d.abandon(*p, o.Reason)
		return
	}
	d.emit(&PostDelayed{Post: p.ID, Until: d.retryAt(p.Tries, o.RetryAfter), Reason: o.Reason, Unsure: o.Unsure})
}

// abandon gives a post up. A reply takes its later parts and its turn with it, and the model is told.
func (d *decision) abandon(p Post, reason string) {
	d.emit(&PostEnded{Post: p.ID, Reason: reason})
	if w, _ := d.s.showing(p.ID); w != nil && w.ForPeople() {
		d.endWait(w.ID, Settlement{Ending: Unshown, Text: reason})
	}
	if p.SignIn != nil && !p.Unsure { // Or the card would promise a link that never comes.
		d.endWait(p.SignIn.Wait, Settlement{Ending: Broken, Text: "the link could not be sent: " + reason})
	}
	if p.Channel != "" {
		d.homeLost(reason)
	}
	if p.File != nil {
		d.say(Post{Kind: PostNotice, Turn: p.Turn, Text: fmt.Sprintf("I could not attach the file %q (%s).", p.File.Name, reason)})
	}
	t := d.s.Turn(p.Turn)
	if p.Kind != PostReply || t == nil {
		return
	}
	for _, rest := range slices.Clone(d.s.Outbox) {
		if rest.Kind == PostReply && rest.Turn == p.Turn {
			d.emit(&PostEnded{Post: rest.ID, Reason: reason})
		}
	}
	d.end(t, &TurnEnded{Ending: Undeliverable, Failure: d.label(t, Failure{Code: CodeUndeliverable, Detail: reason})})
	d.emit(&Noted{Text: fmt.Sprintf("Your last answer could not be delivered from the words %.60q onwards. "+
		"Nobody has seen that text, so do not treat it as said.", p.Text)})
}
