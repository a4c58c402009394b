package sim

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/baton-agent/baton/pkg/batontest"
	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
)

// changesEvery says which seeds change the config, people and channels while work is under way.
const changesEvery = 3

const (
	// opsAgent answers in C1 until a change removes or renames it, and opsMark is in its instructions under any name.
	opsAgent, opsMark = "ops", "You are on call."
	// secret is said in C4, where U1 is no member.
	secret = "the launch date"
	// healAfter is when a removed agent gets a successor, so that its schedules come to an end.
	healAfter = 4 * time.Hour
)

// changes is what a seed changes in mid-run.
type changes struct {
	*sim
	dice *rand.Rand
	// only, if set, is the one change to make.
	only string
	// without takes a control out, from outside the product.
	without control
}

type control int

const (
	noControl control = iota
	agentsKeepTheirWork
	unknownMeansNoTools
)

// withOps gives the channel C1 an agent of its own.
func withOps(c *config.Config) *config.Config {
	ops := *c.Agents[config.DefaultAgent]
	ops.Instructions = opsMark
	return edited(c, func(c *config.Config) { setOps(c, opsAgent, &ops) })
}

func edited(c *config.Config, edit func(*config.Config)) *config.Config {
	next := *c
	next.Agents = maps.Clone(c.Agents)
	edit(&next)
	return &next
}

// setOps puts an agent in the place of ops, or with nil only removes ops.
func setOps(c *config.Config, name string, agent *config.Agent) {
	delete(c.Agents, opsAgent)
	c.Slack.Channels = nil
	if agent != nil {
		c.Agents[name], c.Slack.Channels = agent, map[config.ChannelID]*config.Channel{"C1": {Agent: name}}
	}
}

func renamed(agent *config.Agent) *config.Agent {
	successor := *agent
	successor.RenamedFrom = []string{opsAgent}
	return &successor
}

// populate plans one or two changes, and some work that is likely to be waiting when they come.
func (c *changes) populate(base *config.Config) {
	c.facts.configs = []*config.Config{base}
	secretTS, _ := c.Slack.Say("C4", "", "U3", secret)
	c.facts.secretTS = secretTS
	for i, user := range []string{"U1", "U2"} {
		steps := pick(c.dice, "guarded pay", "spawn_agent", "schedule_create", "read_thread guarded read_thread", "deploy pay", "run_plan")
		root, events := c.Slack.Mention("C1", "", user, fmt.Sprintf("task-6%d [%s]", i, steps))
		th := conversation.Thread{Channel: "C1", TS: root}
		c.send(th, "m:"+root, events)
		c.at(upTo(c.dice, pick(c.dice, time.Minute, 10*time.Minute)), func(ctx context.Context) {
			c.act(th, pick(c.diceFor("who"), "U1", "U2"), c.diceFor("act"), func() string { return fmt.Sprintf("task-5%d [pay]", i) })(ctx)
			c.decide(ctx, th)
		})
	}
	all := c.all(base.Agents[opsAgent])
	for range pick(c.dice, 1, 2) {
		name := pick(c.dice, slices.Sorted(maps.Keys(all))...)
		if c.only != "" {
			name = c.only
		}
		c.at(upTo(c.dice, pick(c.dice, 20*time.Second, 2*time.Minute)), func(ctx context.Context) {
			c.note(func() { c.seen["change: "+name]++ })
			all[name](ctx)
		})
	}
}

func (c *changes) all(ops *config.Agent) map[string]func(context.Context) {
	deploy := func(edit func(*config.Config)) func(context.Context) {
		return func(context.Context) { c.deploy(edit) }
	}
	// heals gives the work of ops a successor later on.
	heals := func(edit func(*config.Config)) func(context.Context) {
		return func(ctx context.Context) {
			c.deploy(edit)
			if world.Sleep(ctx, healAfter) {
				c.deploy(func(next *config.Config) { setOps(next, "heir", renamed(ops)) })
			}
		}
	}
	return map[string]func(context.Context){
		"remove an agent": heals(func(next *config.Config) {
			setOps(next, "", nil)
			delete(next.Agents, "heir")
			if c.without == agentsKeepTheirWork {
				next.Agents[config.DefaultAgent] = renamed(next.Agents[config.DefaultAgent])
			}
		}),
		"rename an agent":          deploy(func(next *config.Config) { setOps(next, "heir", renamed(ops)) }),
		"rename it in the channel": heals(func(next *config.Config) { setOps(next, "heir", ops) }),
		"bar a person":             deploy(func(next *config.Config) { next.Slack.AllowUsers = []config.UserID{"U2"} }),
		"bar a channel":            deploy(func(next *config.Config) { next.Slack.AllowChannels = []config.ChannelID{"C2"} }),
		"make a guest": func(context.Context) {
			c.Slack.SetUser(batontest.SlackUser{ID: "U1", Guest: true})
			c.since(&c.facts.guest)
		},
		"make a channel private": func(context.Context) {
			c.Slack.SetChannel(batontest.SlackChannel{ID: "C4", Private: true, Members: []string{"U3"}})
			c.since(&c.facts.private)
		},
		"share a channel": c.share,
		"fail a look-up":  c.loseTrack,
	}
}

func (c *changes) deploy(edit func(*config.Config)) {
	defer c.lock()()
	next := edited(c.facts.configs[len(c.facts.configs)-1], edit)
	c.facts.configs = append(c.facts.configs, next)
	c.Deploy(next)
}

// share also makes the channel's look-ups slow, which is when a guard is tempted to go by what it knew.
func (c *changes) share(context.Context) {
	if c.without != unknownMeansNoTools { // Without it, the answer that is too slow counts as "not shared".
		c.Slack.SetChannel(batontest.SlackChannel{ID: "C1", Shared: true})
	}
	c.since(&c.facts.shared)
}

// loseTrack fails every look-up of U2 for hours, or for more than the day that Baton keeps trying.
func (c *changes) loseTrack(ctx context.Context) {
	lasts := pick(c.diceFor("lasts"), 3*time.Hour, 26*time.Hour)
	c.note(func() { c.facts.lostUntil = time.Now().Add(lasts) })
	if world.Sleep(ctx, 2*time.Hour) {
		c.checkNotStalled("U1")
		world.Sleep(ctx, lasts)
	}
}

// lookUpFault is the fault that a change causes, whatever the weather.
func (s *sim) lookUpFault(c batontest.SlackCall) batontest.SlackFault {
	defer s.lock()()
	if c.Method == "users.info" && c.Params.Get("user") == "U2" && time.Now().Before(s.facts.lostUntil) {
		return []batontest.SlackFault{{Status: 503}, {Error: "access_denied"}}[s.seed/changesEvery%2]
	}
	return batontest.SlackFault{}
}

func (s *sim) slowLookUp(c *world.Call) time.Duration {
	defer s.lock()()
	if c.Op == "slack.conversations.info" && s.facts.shared != 0 {
		return 2500 * time.Millisecond
	}
	return 0
}
