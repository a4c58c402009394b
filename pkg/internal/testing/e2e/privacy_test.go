package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/batontest"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
	"github.com/baton-agent/baton/pkg/model"
)

// reading returns a setup whose model reads the channel C2 at each request, with both tools.
func reading(root *string) setup {
	return setup{model: func(c call) (*model.Response, error) {
		link := "https://x.slack.com/archives/C2/p" + strings.ReplaceAll(*root, ".", "")
		return using(`read_channel {"channel": "C2"}`, `read_thread {"link": "`+link+`"}`)(c)
	}}
}

// wantRead has the asker ask in a new thread, and checks whether both tools gave the model what was said in C2.
func (r *rig) wantRead(from string, want bool) {
	r.t.Helper()
	r.mentionIn(from, asker, "look")
	r.Settle()
	equal(r.t, "reads", strings.Count(r.lastAsked(), "the plan"), map[bool]int{true: 2}[want])
	equal(r.t, "refusals", strings.Count(r.lastAsked(), "cannot be read from here"), map[bool]int{false: 2}[want])
}

// warmCaches has a worker read C2, and waits until that worker is free for the next request.
func (r *rig) warmCaches(from string) {
	r.t.Helper()
	r.mentionIn(from, asker, "look")
	time.Sleep(10 * time.Second)
	contains(r.t, r.lastAsked(), "the plan")
}

// crowd adds people to some workspaces, more than are looked up one by one.
func (r *rig) crowd(workspaces ...string) (ids []string) {
	for i := range 60 {
		ids = append(ids, fmt.Sprint("U10", i))
		r.Slack.SetUser(batontest.SlackUser{ID: ids[i], Workspaces: workspaces})
	}
	return ids
}

func TestAReadGoesByPresentPrivacy(t *testing.T) {
	type (
		place  = batontest.SlackChannel
		change struct {
			here, there place
			crowded     bool
			apply       func(*batontest.Slack)
		}
	)
	set := func(c place) func(*batontest.Slack) { return func(s *batontest.Slack) { s.SetChannel(c) } }
	demote := func(s *batontest.Slack) { s.SetUser(batontest.SlackUser{ID: other, Guest: true}) }
	both := []string{asker, other}
	each(t, map[string]change{
		"made private, from a DM":      {here: place{ID: "D1"}, apply: set(place{ID: "C2", Private: true})},
		"made private, from a channel": {here: place{ID: "C1"}, apply: set(place{ID: "C2", Private: true, Members: both})},
		"this channel is made public": {
			here: place{ID: "C1", Private: true}, there: place{Private: true, Members: both}, apply: set(place{ID: "C1"}),
		},
		"someone here becomes a guest":       {here: place{ID: "C1", Members: both}, apply: demote},
		"someone in a crowd becomes a guest": {here: place{ID: "C1", Members: both}, crowded: true, apply: demote},
	}, func(t *testing.T, c change) {
		var root string
		run(t, reading(&root), func(r *rig) {
			c.there.ID = "C2"
			if c.crowded {
				c.here.Members = append(r.crowd(), c.here.Members...)
			}
			r.Slack.SetChannel(c.here)
			r.Slack.SetChannel(c.there)
			root, _ = r.Slack.Say("C2", "", "U3", "the plan")
			r.warmCaches(c.here.ID)
			c.apply(r.Slack)
			r.wantRead(c.here.ID, false)
		})
	})
}

func TestAChannelThatIsMadePrivateDuringAReadIsNotQuoted(t *testing.T) {
	run(t, setup{model: using(`read_channel {"channel": "C2"}`)}, func(r *rig) {
		r.Slack.SetChannel(batontest.SlackChannel{ID: "C2"})
		r.Observe(func(c *world.Call) {
			if c.Op == "slack.conversations.members" {
				r.Slack.SetChannel(batontest.SlackChannel{ID: "C2", Private: true})
				r.Slack.Say("C2", "", "U3", "the plan")
			}
		})
		r.ask("look")
		lacks(t, r.lastAsked(), "the plan")
		contains(t, r.lastAsked(), "cannot be read from here")
	})
}

func TestAReadDoesNotFallBackOnWhatWasKnown(t *testing.T) {
	for _, method := range []string{"conversations.info", "conversations.members", "users.list"} {
		var root string
		run(t, reading(&root), func(r *rig) {
			r.Slack.SetChannel(batontest.SlackChannel{ID: channel, Members: r.crowd()})
			root, _ = r.Slack.Say("C2", "", "U3", "the plan")
			r.warmCaches(channel)
			r.Slack.SetFault(func(c batontest.SlackCall) (f batontest.SlackFault) {
				if c.Method == method && c.Params.Get("channel") != channel {
					f.Status = 503
				}
				return f
			})
			r.ask("look")
			equal(t, "failed reads without "+method, strings.Count(r.lastAsked(), "it could not be read"), 2)
		})
	}
}

func TestAPublicChannelStaysInItsWorkspaces(t *testing.T) {
	const ours, theirs, third = batontest.SlackTeam, "T0THEIRS", "T0THIRD"
	type (
		place = batontest.SlackChannel
		grid  struct {
			here, there place
			// askers are the workspaces of the person who asks.
			askers  []string
			crowded bool
			open    bool
		}
	)
	two, away := []string{ours, theirs}, []string{theirs}
	spanning := place{ID: "C1", Workspaces: two}
	dm, private := place{ID: "D1"}, place{ID: "C1", Private: true, Workspaces: two}
	each(t, map[string]grid{
		"within one workspace":              {here: place{ID: "C1"}, open: true},
		"to someone of another":             {here: place{ID: "C1", Workspaces: two}, askers: away},
		"to where others may join":          {here: place{ID: "C1", Workspaces: two}},
		"to the whole organisation":         {here: place{ID: "C1", OrgWide: true}, there: place{Workspaces: two}},
		"to fewer workspaces":               {here: place{ID: "C1"}, there: place{Workspaces: two}, open: true},
		"to the same workspaces":            {here: spanning, there: spanning, askers: away, open: true},
		"to workspaces that only overlap":   {here: place{ID: "C1", Workspaces: two}, there: place{Workspaces: []string{ours, third}}},
		"from the whole organisation":       {here: place{ID: "C1", OrgWide: true}, there: place{OrgWide: true}, askers: away, open: true},
		"to a DM of another workspace":      {here: dm, askers: away},
		"to a DM of someone in both":        {here: dm, askers: []string{theirs, ours}, open: true},
		"to a DM of one of its members":     {here: dm, there: place{Members: []string{asker}}, askers: away, open: true},
		"to a private channel of ours":      {here: private, crowded: true, open: true},
		"to a private one with one of them": {here: private, crowded: true, askers: away},
	}, func(t *testing.T, c grid) {
		var root string
		run(t, reading(&root), func(r *rig) {
			r.Slack.JoinGrid()
			r.Slack.SetUser(batontest.SlackUser{ID: asker, Workspaces: c.askers})
			c.there.ID = "C2"
			if c.crowded {
				c.here.Members = r.crowd(theirs, ours)
			}
			r.Slack.SetChannel(c.here)
			r.Slack.SetChannel(c.there)
			root, _ = r.Slack.Say("C2", "", "U3", "the plan")
			r.wantRead(c.here.ID, c.open)
		})
	})
}

func TestLastGoesByAChannelsPresentPrivacy(t *testing.T) {
	each(t, map[string]batontest.SlackChannel{
		"made private": {ID: "C2", Private: true, Members: []string{other}},
		"shared":       {ID: "C2", Shared: true},
	}, func(t *testing.T, changed batontest.SlackChannel) {
		const yaml = "schedules: {s: {at: '2000-01-01T01:00:00Z', channel: last, prompt: p, people: [U1]}}"
		run(t, setup{yaml: yaml}, func(r *rig) {
			due := time.Date(2000, 1, 1, 1, 0, 0, 0, time.UTC)
			older := r.mention("hello")
			time.Sleep(time.Until(due) - 20*time.Second)
			newer := r.mentionIn("C2", other, "hello")
			newer.awaitPosts(1)
			r.Slack.SetChannel(changed)
			time.Sleep(5 * time.Minute)
			newer.wantPosts("Answer 2")
			older.wantPosts("Answer 1", "Answer 3")
		})
	})
}
