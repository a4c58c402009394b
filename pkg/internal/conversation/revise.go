package conversation

import (
	"slices"

	"github.com/baton-agent/baton/pkg/internal/text/clip"
)

// routeRevision handles an edit or a deletion whose original has been routed, or an edit that adds a mention.
func (d *decision) routeRevision(p *Pending) {
	ts := p.Message.TS
	same := func(m Message) bool { return m.TS == ts }
	t := find(d.s.Turns, func(t *Turn) bool {
		return t.stoppable() && t.Actor.ID == p.From && slices.ContainsFunc(t.Requests, same)
	})
	passed := slices.Contains(d.s.Passed, ts)
	switch {
	case t != nil && slices.ContainsFunc(t.Requests, func(m Message) bool { return same(m) && m.SentAt > p.SentAt }):
		d.emit(&Routed{Mail: p.ID, Route: RouteSkip, Reason: "a later edit came first"})
	case t != nil:
		d.emit(&Routed{Mail: p.ID, Route: RouteRevise, Turn: t.ID})
		if len(t.Requests) == 0 {
			d.end(t, &TurnEnded{Ending: Stopped, AbortReason: "deleted"})
		}
	case p.Message.Summons && p.addressed() && (passed || !d.s.HasTaken(p.Target)):
		d.request(p, d.steerable(p.From))
	case passed:
		d.emit(&Routed{Mail: p.ID, Route: RouteContext, Reason: "a change to a message that is only context"})
	default:
		d.emit(&Routed{Mail: p.ID, Route: RouteSkip, Reason: "a change to a message that has been dealt with"})
	}
}

// revise replaces or removes one of the turn's requests. The model is told if it has seen the old version.
func (t *Turn) revise(p *Pending) {
	same := func(m Message) bool { return m.TS == p.Message.TS }
	seen := !slices.ContainsFunc(t.Unshown, same)
	old := ""
	if m := find(t.Requests, func(m *Message) bool { return same(*m) && m.Kind == Request }); m != nil && len(m.Parts) > 0 {
		old = clip.End(m.Parts[0].Text, 200)
	}
	t.Requests, t.Unshown = slices.DeleteFunc(slices.Clone(t.Requests), same), slices.DeleteFunc(slices.Clone(t.Unshown), same)
	if seen {
		what := "edited, and the new version follows"
		if p.Kind == MailDelete {
			what = "deleted"
		}
		m := note(t.ID, "This message no longer stands, since it was "+what+": "+old)
		m.Steers = true
		t.Unshown = append(t.Unshown, m)
	}
	if p.Kind == MailEdit {
		for _, m := range p.request() {
			t.ask(m)
		}
	}
}
