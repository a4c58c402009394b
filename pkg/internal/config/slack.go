package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
)

// Slack says when and for whom the bot speaks.
type Slack struct {
	FollowUps string `yaml:"follow_ups" default:"auto" oneof:"auto always mention"`
	// TriageModel decides on follow-ups among several people. Empty means the agent's first model.
	TriageModel string `yaml:"triage_model"`
	Stream      bool   `yaml:"stream"`
	Guests      bool   `yaml:"guests"`
	Outsiders   bool   `yaml:"outsiders"`
	// SharedChannelTools lets tools be used where people from outside can read.
	SharedChannelTools bool `yaml:"shared_channel_tools"`
	// AllowChannels and AllowUsers are off while empty. Direct messages go by AllowUsers alone.
	AllowChannels []ChannelID            `yaml:"allow_channels"`
	AllowUsers    []UserID               `yaml:"allow_users"`
	Channels      map[ChannelID]*Channel `yaml:"channels"`
	Triggers      []Trigger              `yaml:"triggers"`
	Prompts       []string               `yaml:"prompts" default:"['What can you help me with?']"`
}

// Channel holds one channel's settings.
type Channel struct {
	Agent string `yaml:"agent" default:"default"`
}

// Trigger answers another bot's posts in a channel.
type Trigger struct {
	Channel   ChannelID  `yaml:"channel" required:"true"`
	Bot       BotID      `yaml:"bot" required:"true"`
	Prompt    string     `yaml:"prompt" required:"true" prose:"true"`
	Approvers []Approver `yaml:"approvers"`
	PerHour   int        `yaml:"per_hour" default:"10" min:"1" max:"1000"`
}

// These are Slack's ids. The config takes no names, since whoever took a name next would get its rights.
type (
	// ChannelID is a channel's id.
	ChannelID string
	// UserID is a person's id.
	UserID string
	// GroupID is a user group's id.
	GroupID string
	// Approver is a person's or a user group's id.
	Approver string
	// BotID is a bot's id, or its user's.
	BotID string
)

func idProblem(id, initials, what, example string) string {
	const idCharacters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	if len(id) < 2 || !strings.Contains(initials, id[:1]) || strings.Trim(id, idCharacters) != "" {
		return fmt.Sprintf("is not the id of %s; copy the id from Slack, not the name, as in %s", what, example)
	}
	return ""
}

func (id ChannelID) problem() string { return idProblem(string(id), "CGD", "a channel", "C024BE91L") }
func (id UserID) problem() string    { return idProblem(string(id), "UW", "a person", "U012AB3CD") }
func (id GroupID) problem() string   { return idProblem(string(id), "S", "a user group", "S0614TZR7") }
func (id BotID) problem() string     { return idProblem(string(id), "BUW", "a bot", "B01ABCD2EFG") }
func (id Approver) problem() string {
	return idProblem(string(id), "UWS", "a person or a user group", "U012AB3CD or S0614TZR7")
}

// Strings converts a list of ids.
func Strings[S ~string](ids []S) (all []string) {
	for _, id := range ids {
		all = append(all, string(id))
	}
	return all
}

// Bars says why the allow-lists keep a person in a channel out, or returns "". An empty user is not checked.
func (s *Slack) Bars(channel, user string, dm bool) string {
	switch {
	case !dm && len(s.AllowChannels) > 0 && !slices.Contains(s.AllowChannels, ChannelID(channel)):
		return "the channel is not in slack.allow_channels"
	case user != "" && len(s.AllowUsers) > 0 && !slices.Contains(s.AllowUsers, UserID(user)):
		return "the sender is not in slack.allow_users"
	}
	return ""
}

// AgentFor returns the agent that answers in a channel.
func (s *Slack) AgentFor(channel string) string {
	if c := s.Channels[ChannelID(channel)]; c != nil {
		return c.Agent
	}
	return DefaultAgent
}

// TriggerFor returns the trigger for a bot's post, which has a bot id and perhaps a user id. It may be nil.
func (s *Slack) TriggerFor(channel string, ids ...string) *Trigger {
	for i, t := range s.Triggers {
		if string(t.Channel) == channel && slices.Contains(ids, string(t.Bot)) {
			return &s.Triggers[i]
		}
	}
	return nil
}

func (d *decoder) checkSlack(c *Config) {
	s := &c.Slack
	if s.TriageModel != "" {
		d.checkModelName(c, keys{"slack", "triage_model"}, s.TriageModel)
	}
	for id, channel := range s.Channels {
		d.checkAgentName(c, keys{"slack", "channels", string(id), "agent"}, channel.Agent)
	}
	for i, t := range s.Triggers {
		if s.Bars(string(t.Channel), "", false) != "" {
			d.reject(keys{"slack", "triggers", fmt.Sprint(i), "channel"},
				"is not in slack.allow_channels; add it there")
		}
		same := func(o Trigger) bool { return o.Channel == t.Channel && o.Bot == t.Bot }
		if first := slices.IndexFunc(s.Triggers, same); first < i {
			d.reject(keys{"slack", "triggers", fmt.Sprint(i), "bot"},
				"has the same channel and bot as slack.triggers.%d; remove one", first)
		}
	}
	if len(s.Prompts) > 4 {
		d.reject(keys{"slack", "prompts"}, "has more than the four that Slack shows; remove some")
	}
}

// AllowsSharedTools reports whether tools may be used where outsiders can read. Only Slack has a setting for that.
func (c *Config) AllowsSharedTools(surface ident.Kind) bool {
	return surface == ident.Format1Surface && c.Slack.SharedChannelTools
}
