// This file asks a surface about people and places.

package effect

import (
	"context"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/access"
	"github.com/baton-agent/baton/pkg/internal/runner"
	"github.com/baton-agent/baton/pkg/internal/surface"
	"github.com/baton-agent/baton/pkg/internal/text/clip"
)

const (
	// maxName is the most of a person's or a channel's name that is kept, in bytes.
	maxName = 80
	// optionalLookUpLimit is for a look-up that can be done without.
	optionalLookUpLimit = 2 * time.Second
)

// admit looks a person up. It fails rather than admit anyone unchecked.
func (a *agent) admit(ctx context.Context, id string, foreign bool) (surface.Person, error) {
	who, err := a.surface.Admit(ctx, id, foreign)
	who.Name = clip.Middle(who.Name, maxName)
	return who, err
}

// channelIfQuick looks up a place's channel. It returns the zero value unless the surface answers soon.
func (a *agent) channelIfQuick(ctx context.Context, place conversation.Place) surface.Channel {
	if place.DM || place.Channel == "" {
		return surface.Channel{}
	}
	ctx, cancel := context.WithTimeout(ctx, optionalLookUpLimit)
	defer cancel()
	channel, err := a.surface.Channel(ctx, place.Channel)
	if err != nil { // That is safe, since no tool runs before a later look-up has succeeded.
		return surface.Channel{}
	}
	return channel
}

// withChannel adds to a place what a look-up has found, if anything.
func withChannel(place conversation.Place, channel surface.Channel) conversation.Place {
	if channel.ID != "" {
		place.Name = clip.Middle(channel.Name, maxName)
		place.DM = channel.DM
		place.Shared = place.Shared || channel.Shared
	}
	return place
}

func lookUpFailure(err error, at runner.Place) *access.LookUpFailure {
	failure := surface.Classify(err)
	at.Log.Warn("a look-up failed", "reason", failure.Reason)
	return &access.LookUpFailure{Reason: failure.Reason, RetryAfter: failure.RetryAfter, Permanent: !failure.Retry}
}

// mostOfSlice is the time limit for a series of calls to a surface, which may be slow without being down. It ends
// before the slice does, since a series that the slice cuts off starts again, and might never finish.
func mostOfSlice(ctx context.Context, atLeast time.Duration) time.Duration {
	end, ok := ctx.Deadline()
	if !ok {
		return atLeast
	}
	return max(time.Until(end)*3/4, atLeast)
}
