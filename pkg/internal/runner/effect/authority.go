package effect

import (
	"context"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/access"
	"github.com/baton-agent/baton/pkg/internal/runner"
	"github.com/baton-agent/baton/pkg/internal/surface"
)

// clearanceLife is the longest that a clearance holds. It is shorter if an answer came from a cache that ends sooner.
const clearanceLife = 5 * time.Minute

// authorize looks up a turn's person and channel, and waits as long as the surface needs.
func (a *agent) authorize(ctx context.Context, e conversation.Authorize, at runner.Place) conversation.Outcome {
	if e.Fresh {
		ctx = surface.Fresh(ctx)
	}
	place := e.Actor.Place
	who := surface.Person{Until: time.Now().Add(clearanceLife)}
	var channel surface.Channel
	var err error
	if !e.Actor.Impersonal {
		who, err = a.admit(ctx, e.Actor.ID, false)
	}
	if err == nil && who.Barred == "" && a.sharingMatters(place) {
		channel, err = a.surface.Channel(ctx, place.Channel)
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
	return !place.DM && place.Channel != "" && !place.Shared && !a.Config.AllowsSharedTools(a.surface.Kind())
}

// clearance sums up the look-ups for an actor. channel is the zero value if there was none, or it failed.
func (a *agent) clearance(actor conversation.Actor, who surface.Person, channel surface.Channel) access.Clearance {
	left := time.Until(who.Until)
	if channel.ID != "" {
		left = min(left, time.Until(channel.Until))
	}
	return access.Clearance{
		Person: actor.ID, Channel: actor.Place.Channel, Barred: who.Barred,
		// The person's other turns use this too, and may have begun before the channel was shared.
		Shared:       actor.Place.Shared || channel.Shared,
		PlaceUnknown: who.Barred == "" && channel.ID == "" && a.sharingMatters(actor.Place),
		Until:        conversation.At(a.Platform.Now().Add(left)),
	}
}
