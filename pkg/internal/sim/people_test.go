package sim

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/baton-agent/baton/pkg/batontest"
	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/world"
)

var configs = sync.OnceValue(func() (all []*config.Config) {
	for _, yaml := range []string{
		"agents: {default: {}}",
		"agents: {default: {models: [openai/a, openai/b]}}\nmodels: {openai/a: {context_window: 20000}}",
	} {
		c, err := config.Parse("agent.yaml", []byte(yaml))
		if err != nil {
			panic(err)
		}
		all = append(all, c)
	}
	return all
})

// populate plans what people will do.
func (s *sim) populate() {
	tasks := 0
	task := func() string {
		tasks++
		var steps []string
		for range s.dice.IntN(4) {
			steps = append(steps, pick(s.dice, "pay", "pay", "look", "ship", "look,look", "pay,look,ship", "report_progress"))
		}
		if s.dice.IntN(10) == 0 {
			steps = append(steps, pick(s.dice, "long", "long", "long", "dump", "poison"))
		}
		return fmt.Sprintf("task-%d [%s]", tasks, strings.Join(steps, " "))
	}
	for range pick(s.dice, 1, 1, 1, 2) {
		channel := pick(s.dice, "C1", "DU1")
		root, events := s.Slack.Mention(channel, "", "U1", task())
		th := conversation.Thread{Channel: channel, TS: root}
		s.send(th, root, events)
		for range s.dice.IntN(5) {
			user := "U1"
			if channel == "C1" {
				user = pick(s.dice, "U1", "U1", "U2")
			}
			s.at(upTo(s.dice, pick(s.dice, 300*time.Millisecond, 10*time.Second, 2*time.Minute)), s.act(th, user, task))
		}
	}
}

// act returns one thing that a person does in a thread.
func (s *sim) act(th conversation.Thread, user string, task func() string) func(context.Context) {
	switch roll := s.dice.IntN(20); {
	case roll < 12:
		text := task()
		return func(context.Context) {
			ts, events := s.Slack.Mention(th.Channel, th.TS, user, text)
			s.send(th, ts, events)
		}
	case roll < 14:
		return func(context.Context) { s.Deliver(s.Slack.PressStop(th.Channel, th.TS, user)...) }
	case roll < 17:
		return func(context.Context) { s.click(th, user) }
	case roll < 18:
		return func(ctx context.Context) {
			_ = s.Store.SetPaused(ctx, config.DefaultAgent, true)
			world.Sleep(ctx, 30*time.Second)
			_ = s.Store.SetPaused(ctx, config.DefaultAgent, false)
		}
	}
	kind := pick(s.dice, conversation.MailResume, conversation.MailForget)
	return func(ctx context.Context) {
		p := s.Platform()
		m := conversation.Mail{ID: p.NewID(), Kind: kind, From: "operator", Operator: true, SentAt: conversation.At(p.Now())}
		if p.Deliver(ctx, th.ID(), m) == nil {
			s.accept(th.ID(), m.ID)
		}
	}
}

// send delivers a message's events side by side, and notes when ingress has acknowledged one.
func (s *sim) send(th conversation.Thread, ts string, events []batontest.SlackEvent) {
	for _, e := range events {
		dice := s.diceFor(ts + e.Type)
		s.at(upTo(dice, pick(dice, 5*time.Millisecond, 5*time.Millisecond, 3*time.Second)), func(ctx context.Context) {
			if s.Slack.Deliver(ctx, s.Client(), world.Origin, e) == nil {
				s.accept(th.ID(), "m:"+ts)
			}
		})
	}
}

// click presses one of the thread's buttons, if it has any.
func (s *sim) click(th conversation.Thread, user string) {
	var clicks [][]batontest.SlackEvent
	for _, m := range s.Slack.BotPosts(th.Channel, th.TS) {
		for _, b := range m.Buttons {
			if events, err := s.Slack.Click(m, user, b.Label); err == nil {
				clicks = append(clicks, events)
			}
		}
	}
	if len(clicks) > 0 {
		s.Deliver(pick(s.diceFor("click"), clicks...)...)
	}
}
