package config

import (
	"strings"
	"time"
	_ "time/tzdata" // Lambda's image has no time zone database.

	"github.com/baton-agent/baton/pkg/internal/conversation/timetable"
)

// Schedule is a prompt that runs by the clock, with shared credentials only.
type Schedule struct {
	Agent  string `yaml:"agent" default:"default"`
	Prompt string `yaml:"prompt" prose:"true"`
	// Checklist makes it a check-in. CheckIn is set if the file has that key, even empty.
	Checklist   string `yaml:"checklist" prose:"true"`
	CheckIn     bool
	At          string `yaml:"at"`
	Every       string `yaml:"every"`
	Cron        string `yaml:"cron"`
	Timezone    string `yaml:"timezone" default:"UTC"`
	ActiveHours string `yaml:"active_hours"`
	// Channel is a channel's id, or "last".
	Channel   string     `yaml:"channel" required:"true"`
	Approvers []Approver `yaml:"approvers"`
	// People and the approvers are those in whose direct messages and private channels "last" may post.
	People []UserID `yaml:"people"`
}

// When returns the schedule's times.
func (s *Schedule) When() timetable.Spec {
	return timetable.Spec{At: s.At, Every: s.Every, Cron: s.Cron, Zone: s.Timezone, Hours: s.ActiveHours}
}

func (d *decoder) checkSchedule(c *Config, at keys, s *Schedule) {
	s.CheckIn = d.has(at.to("checklist")...)
	d.checkAgentName(c, at.to("agent"), s.Agent)
	if strings.TrimSpace(s.Prompt) == "" && !s.CheckIn {
		d.reject(at.to("prompt"), "is missing; add a prompt, or a checklist")
	}
	if strings.EqualFold(s.Channel, "last") {
		s.Channel = "last"
	} else if problem := ChannelID(s.Channel).problem(); problem != "" && s.Channel != "" {
		d.reject(at.to("channel"), "%s, or write last", problem)
	} else {
		d.warnOfID(d.locationOf(at.to("channel")), ChannelID(s.Channel))
	}
	d.checkTimes(at, s)
	d.checkName(at, at[len(at)-1])
}

func (d *decoder) checkTimes(at keys, s *Schedule) {
	origin := time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC) // Any fixed date will do, so the check needs no clock.
	table, err := timetable.Parse(s.When(), origin)
	switch {
	case err != nil:
		// An error that is about one key starts with that key's name.
		if key, rest, _ := strings.Cut(err.Error(), " "); d.has(at.to(key)...) {
			d.reject(at.to(key), "%s", rest)
		} else {
			d.reject(at, "has no time: %v", err)
		}
	case s.Cron != "" && table.Next(origin).IsZero():
		d.reject(at.to("cron"), "never comes, or never within active_hours; correct one of them")
	case s.At != "" && table.Next(time.Time{}).IsZero():
		d.reject(at.to("at"), "is outside active_hours, so it would never run; correct one of them")
	}
}
