package slack

import (
	"strings"

	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/intake"
	"github.com/baton-agent/baton/pkg/internal/surface"
)

// Settings implements [surface.Policy].
func (s *Surface) Settings() surface.Settings {
	return surface.Settings{
		FollowUps:   intake.FollowUps(s.config.FollowUps),
		TriageModel: s.config.TriageModel,
		Stream:      s.config.Stream,
	}
}

// AgentFor implements [surface.Policy].
func (s *Surface) AgentFor(channel string) string { return s.config.AgentFor(channel) }

// BarsPerson implements [surface.Policy].
func (s *Surface) BarsPerson(id string) string { return s.config.Bars("", id, true) }

// BarsPlace implements [surface.Policy].
func (s *Surface) BarsPlace(place conversation.Place) string {
	direct := place.DM || strings.HasPrefix(place.Channel, "D")
	return s.config.Bars(place.Channel, "", direct)
}

// TriggerFor implements [surface.Triggers].
func (s *Surface) TriggerFor(channel, bot, account string) *config.Trigger {
	return s.config.TriggerFor(channel, bot, account)
}

// TriggerApprovers implements [surface.Triggers].
func (s *Surface) TriggerApprovers(actor conversation.Actor) (approvers []string, barred string) {
	for _, t := range s.config.Triggers {
		bot := string(t.Bot)
		// The first release did not log a bot's user, so any trigger that names a user may be the one.
		mayBeItsUser := actor.Account == "" && !strings.HasPrefix(bot, "B")
		sameBot := bot == actor.ID || bot == actor.Account || mayBeItsUser
		if sameBot && string(t.Channel) == actor.Place.Channel {
			return config.Strings(t.Approvers), ""
		}
	}
	return nil, "slack.triggers no longer has this trigger"
}
