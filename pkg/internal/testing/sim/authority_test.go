package sim

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/intake"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	"github.com/baton-agent/baton/pkg/internal/conversation/wait"
	"github.com/baton-agent/baton/pkg/internal/state"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
)

const (
	// How old the manual lets a look-up be.
	personFreshness, channelFreshness = 5 * time.Minute, time.Minute
	// clockError is more than any function's clock is out.
	clockError = 6 * time.Second
	// maxEntries bounds a conversation's log. A look-up that was tried each minute for a day would pass it.
	maxEntries = 1000
)

// facts is what has really changed, and since when. The oracle judges authority by these, and by no code of Baton's.
type facts struct {
	configs                []*config.Config
	guest, shared, private conversation.Time
	lostUntil              time.Time
	secretTS               string
}

func (o *oracle) note(f func()) {
	defer o.lock()()
	f()
}

func (o *oracle) since(fact *conversation.Time) {
	defer o.lock()()
	if *fact == 0 {
		*fact = conversation.At(time.Now())
	}
}

// stale reports whether a fact had stood for longer than a look-up may be old.
func stale(fact, at conversation.Time, freshness time.Duration) bool {
	return fact != 0 && at.Sub(fact) > freshness+clockError
}

func bars(c *config.Config, person, channel string) bool {
	personBarred := len(c.Slack.AllowUsers) > 0 && person == "U1"
	return personBarred || len(c.Slack.AllowChannels) > 0 && channel == "C1"
}

// turnedAway reports whether ingress may have dropped a thread's events.
func (o *oracle) turnedAway(id conversation.ID) bool {
	th, _ := id.Thread()
	return slices.ContainsFunc(o.facts.configs, func(c *config.Config) bool { return bars(c, "", th.Channel) })
}

// checkAuthority judges an event by the config of the worker that logged it. The state has the whole entry folded in.
func (o *oracle) checkAuthority(c *world.Call, st *story, e *conversation.Entry, ev conversation.Event) {
	switch ev := ev.(type) {
	case *conversation.ModelStarted:
		o.checkStep(c, st, e, ev.Turn)
	case *conversation.ToolStarted:
		actor := o.checkStep(c, st, e, ev.Turn)
		if actor.Place.Channel == "C1" && stale(o.facts.shared, e.At, channelFreshness) {
			o.failf("a tool ran in a shared channel")
		}
		clickedAt, approved := st.clickedAt[ev.Call]
		if approved && !ev.Check && actor.ID == "U1" && stale(o.facts.guest, clickedAt, 0) {
			o.failf("an approved call ran for a guest")
		}
		st.startedAt[ev.Call] = e.At
	case *conversation.ToolEnded:
		if strings.Contains(ev.Result.Text, secret) {
			o.seen["another channel read"]++
			if stale(o.facts.private, st.startedAt[ev.Call], 0) {
				o.failf("a private channel was quoted to a non-member")
			}
		}
	case *wait.Ended:
		if click := st.taken[ev.Mail]; click.Kind == mail.KindDecision {
			st.clickedAt[st.calls[ev.Wait]] = click.SentAt
		}
	case *intake.Routed:
		o.checkClick(c, st.taken[ev.Mail], ev.Route)
	case *conversation.TurnBlocked:
		o.seen["blocked: "+string(ev.Failure.Code)]++
	case *conversation.TurnEnded:
		if ev.Failure != nil {
			o.seen["failed: "+string(ev.Failure.Code)]++
		}
	}
}

func (o *oracle) checkStep(c *world.Call, st *story, e *conversation.Entry, turn int) conversation.Actor {
	actor := st.state.Turn(turn).Actor
	if bars(c.Process.Config(), actor.ID, actor.Place.Channel) || actor.ID == "U1" && stale(o.facts.guest, e.At, personFreshness) {
		o.failf("turn %d of %s took a step for someone who is barred", turn, c.ID)
	}
	return actor
}

// checkClick goes by the config of the worker that looked the sender up, which is at least the one that took the click.
func (o *oracle) checkClick(c *world.Call, m conversation.Mail, route intake.Route) {
	th, inThread := c.ID.Thread()
	if !inThread || !strings.HasPrefix(m.ID, "click:") || route != intake.RouteWait {
		return
	}
	if bars(o.story(c.ID).takenUnder[m.ID], m.From, th.Channel) || m.From == "U1" && stale(o.facts.guest, m.SentAt, 0) {
		o.failf("the click of someone who is barred counted")
	}
}

// checkAgent requires that a turn which began under ops never calls the model as another agent.
func (o *oracle) checkAgent(c *world.Call) {
	l, holds := o.holding[c.Process]
	if !holds || c.Request.CacheKey == "" || l.epoch < o.story(l.id).epoch {
		return
	}
	st := o.story(l.id)
	for _, t := range st.state.Turns {
		asOps, known := st.asOps[t.ID]
		if cmp.Or(t.Agent, st.state.Agent) == opsAgent { // A sub-agent or a schedule may make its first call after the change.
			asOps, known = true, true
		}
		switch now := strings.Contains(c.Request.System, opsMark); {
		case t.Phase != conversation.PhaseRunning:
		case !known:
			st.asOps[t.ID] = now
		case asOps && !now:
			o.failf("turn %d of %s went on as another agent", t.ID, l.id)
		}
	}
}

// checkNotStalled is for a time when the weather has long been fair, and only someone else cannot be looked up.
func (o *oracle) checkNotStalled(person string) {
	defer o.lock()()
	longAgo := conversation.At(time.Now().Add(-20 * time.Minute))
	for id, st := range o.stories {
		mail := slices.ContainsFunc(st.state.Inbox, func(p *intake.Item) bool { return p.From == person && p.SentAt < longAgo })
		turn := slices.ContainsFunc(st.state.Turns, func(t *conversation.Turn) bool {
			wantsToRun := t.Phase == conversation.PhaseQueued || t.Phase == conversation.PhaseRunning
			return t.Actor.ID == person && wantsToRun && t.UpdatedAt < longAgo
		})
		if mail || turn {
			o.failf("the work of %s in %s is stalled by another's trouble", person, id)
		}
	}
}

// unadmittedClicks passes every click off as an operator's, whom nobody looks up.
type unadmittedClicks struct{ state.Store }

func (s unadmittedClicks) PutMail(c context.Context, id conversation.ID, item state.MailItem) error {
	if m, err := mail.Decode(item.Body); err == nil && strings.HasPrefix(m.ID, "click:") {
		m.Operator = true
		item.Body, _ = m.Encode()
	}
	return s.Store.PutMail(c, id, item)
}

// TestTheOracleNoticesMissingAuthority stages each failure from outside the product. [TestMutants] takes the real controls out.
func TestTheOracleNoticesMissingAuthority(t *testing.T) {
	noAdmission := func(s state.Store) state.Store { return unadmittedClicks{s} }
	for prevents, v := range map[string]variant{
		"the click of someone who is barred": {change: &changes{only: "bar a person"}, wrap: noAdmission},
		"went on as another agent":           {change: &changes{only: "remove an agent", without: agentsKeepTheirWork}},
		"a tool ran in a shared channel":     {change: &changes{only: "share a channel", without: unknownMeansNoTools}},
	} {
		t.Run(prevents, func(t *testing.T) {
			t.Parallel()
			requireFound(t, v, prevents)
		})
	}
}
