package effect

import (
	"context"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/access"
	"github.com/baton-agent/baton/pkg/internal/runner"
	"github.com/baton-agent/baton/pkg/internal/surface/slack/webapi"
	"github.com/baton-agent/baton/pkg/internal/text/clip"
)

// clearanceLife is the longest that a clearance holds. It is shorter if an answer came from a cache that ends sooner.
const clearanceLife = 5 * time.Minute

// authorize asks Slack about a turn's person and channel, and waits as long as Slack needs.
func (a *agent) authorize(ctx context.Context, e conversation.Authorize, at runner.Place) conversation.Outcome {
	if e.Fresh {
		ctx = webapi.Fresh(ctx)
	}
	who, place := standing{until: time.Now().Add(clearanceLife)}, e.Actor.Place
	var channel webapi.Channel
	var err error
	if !e.Actor.Impersonal {
		who, err = a.admit(ctx, e.Actor.ID, false)
	}
	if err == nil && who.barred == "" && a.sharingMatters(place) {
		channel, err = a.Slack.Channel(ctx, place.Channel)
	}
	if err != nil {
		return conversation.Authorized{Turn: e.Turn, Failure: lookUpFailure(err, at)}
	}
	clearance := a.clearance(e.Actor, who, channel)
	clearance.Fresh = e.Fresh
	return conversation.Authorized{Turn: e.Turn, Clearance: clearance}
}

// sharingMatters reports whether tools depend on a look-up of the place. One that was shared once counts as shared.
func (a *agent) sharingMatters(place conversation.Place) bool {
	return !place.DM && place.Channel != "" && !place.Shared && !a.Config.Slack.SharedChannelTools
}

// clearance sums up the look-ups for an actor. channel is the zero value if there was none, or it failed.
func (a *agent) clearance(actor conversation.Actor, who standing, channel webapi.Channel) access.Clearance {
	left := time.Until(who.until)
	if channel.ID != "" {
		left = min(left, time.Until(channel.Until))
	}
	return access.Clearance{
		Person: actor.ID, Channel: actor.Place.Channel, Barred: who.barred, Shared: channel.Shared,
		PlaceUnknown: who.barred == "" && channel.ID == "" && a.sharingMatters(actor.Place),
		Until:        conversation.At(a.Platform.Now().Add(left)),
	}
}

func lookUpFailure(err error, at runner.Place) *access.LookUpFailure {
	failure := postFailure(0, err)
	at.Log.Warn("a look-up failed", "reason", failure.Reason)
	return &access.LookUpFailure{Reason: failure.Reason, RetryAfter: failure.RetryAfter, Permanent: !failure.Retry}
}

// standing is what Slack and the config say of a person.
type standing struct {
	conversation.Person
	// barred, if set, says why they may not use the agent.
	barred string
	// until is when they must be looked up again.
	until time.Time
}

// admit looks a person up. It fails rather than admit anyone unchecked.
func (a *agent) admit(ctx context.Context, id string, foreign bool) (standing, error) {
	u, err := a.Slack.User(ctx, id)
	if err != nil {
		// Slack does not describe everyone in a shared channel. Anyone else who cannot be looked up may be a guest.
		reason := webapi.Reason(err)
		if mendable(err) || !foreign && reason != "user_not_found" && reason != "user_not_visible" {
			return standing{}, err
		}
		u = webapi.User{Outsider: true, Until: time.Now().Add(clearanceLife)}
	}
	s := standing{Person: conversation.Person{ID: id, Name: clip.Middle(u.Name, maxName), Zone: u.TimeZone}, until: u.Until}
	switch rules := &a.Config.Slack; {
	case u.Deactivated:
		s.barred = "the person's account is deactivated"
	case u.Bot: // Slackbot's posts have no bot id.
		s.barred = "the sender is a bot"
	case u.Outsider && !rules.Outsiders:
		s.barred = "the person is from outside the organisation, and slack.outsiders is off"
	case u.Guest && !rules.Guests:
		s.barred = "the person is a guest, and slack.guests is off"
	default:
		s.barred = rules.Bars("", id, true)
	}
	return s, nil
}
