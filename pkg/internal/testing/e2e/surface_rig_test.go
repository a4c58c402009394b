package e2e

import (
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/baton-agent/baton/pkg/batontest"
	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/surface"
	"github.com/baton-agent/baton/pkg/internal/surface/slack/render"
	"github.com/baton-agent/baton/pkg/internal/testing/plainchat"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
)

// driver is how the shared tests act as people on one surface.
type driver interface {
	// id returns a person's id there, given one such as asker.
	id(person string) string
	ban(person string)
	// start opens a thread with a mention of the bot, and reply mentions the bot in it.
	start(person, text string) conversation.Thread
	reply(thread conversation.Thread, person, text string)
	// choose makes the newest choice with a label.
	choose(thread conversation.Thread, person, label string)
	// public returns the bot's posts that everyone sees, and toldTo what it has said to one person.
	public(thread conversation.Thread) []string
	toldTo(thread conversation.Thread, person string) []string
	// sendOp is the name that a call to post has at the gate.
	sendOp() string
	maxText() int
}

// venue is a deployment, seen from one surface.
type venue struct {
	*rig
	driver
}

// onEachSurface runs a test on Slack and on the plain chat. prepare makes the setup for each run.
func onEachSurface(t *testing.T, prepare func(t *testing.T, d driver) setup, test func(v venue)) {
	t.Helper()
	t.Run("slack", func(t *testing.T) {
		d := &slackDriver{}
		run(t, prepare(t, d), func(r *rig) {
			d.rig = r
			test(venue{r, d})
		})
	})
	t.Run("plain chat", func(t *testing.T) {
		d := &chatDriver{Chat: &plainchat.Chat{}}
		onChat(t, d, prepare(t, d), test)
	})
}

func onChat(t *testing.T, d *chatDriver, s setup, test func(v venue)) {
	t.Helper()
	s.Surfaces = func(p *world.Process) []surface.Surface {
		if d.missing.Load() {
			return nil
		}
		return []surface.Surface{d.Surface(p.Gate)}
	}
	run(t, s, func(r *rig) {
		d.rig = r
		test(venue{r, d})
	})
}

// always is for a test whose setup does not depend on the surface.
func always(s setup) func(*testing.T, driver) setup {
	return func(*testing.T, driver) setup { return s }
}

// request starts a thread, and waits until all is done.
func (v venue) request(text string) conversation.Thread {
	v.t.Helper()
	thread := v.start(asker, text)
	v.Settle()
	return thread
}

// wantPublic requires exactly one post for each of the texts, which it must contain.
func (v venue) wantPublic(thread conversation.Thread, texts ...string) {
	v.t.Helper()
	if got := v.public(thread); !slices.EqualFunc(got, texts, strings.Contains) {
		v.t.Fatalf("the bot's posts are\n%.400q\nand should contain\n%.400q", got, texts)
	}
}

// wantOnce requires that each of the texts is in exactly one post.
func (v venue) wantOnce(thread conversation.Thread, texts ...string) {
	v.t.Helper()
	all := strings.Join(v.public(thread), "\n")
	for _, text := range texts {
		if n := strings.Count(all, text); n != 1 {
			v.t.Errorf("%q stands %d times in:\n%.3000s", text, n, all)
		}
	}
}

type slackDriver struct{ rig *rig }

func (*slackDriver) id(person string) string { return person }
func (*slackDriver) sendOp() string          { return "slack.chat.postMessage" }
func (*slackDriver) maxText() int            { return render.MaxText }

func (d *slackDriver) ban(person string) {
	d.rig.Slack.SetUser(batontest.SlackUser{ID: person, Guest: true})
}

func (d *slackDriver) start(person, text string) conversation.Thread {
	return d.rig.mentionIn(channel, person, text).Thread
}

func (d *slackDriver) reply(t conversation.Thread, person, text string) {
	thread{d.rig, t}.tell(person, text)
}

func (d *slackDriver) choose(t conversation.Thread, person, label string) {
	thread{d.rig, t}.click(person, label)
}

func (d *slackDriver) public(t conversation.Thread) (texts []string) {
	for _, m := range (thread{d.rig, t}).posts() {
		texts = append(texts, m.Text)
	}
	return texts
}

func (d *slackDriver) toldTo(t conversation.Thread, person string) []string {
	return thread{d.rig, t}.privateNotices(person)
}

type chatDriver struct {
	*plainchat.Chat
	rig *rig
	// missing makes new workers start without the surface, like those of an older release.
	missing atomic.Bool
}

func (*chatDriver) id(person string) string { return "chat:" + person }
func (*chatDriver) sendOp() string          { return "chat.send" }
func (*chatDriver) maxText() int            { return plainchat.MaxText }
func (d *chatDriver) ban(person string)     { d.Ban(d.id(person)) }

func (d *chatDriver) write(t conversation.Thread, person, text string) conversation.Thread {
	t, sent := d.Say(t, d.id(person), text)
	must(d.rig.t, d.rig.Platform().Deliver(d.rig.t.Context(), t.ID(), sent))
	return t
}

func (d *chatDriver) start(person, text string) conversation.Thread {
	return d.write(conversation.Thread{Surface: plainchat.Kind, Channel: channel}, person, "@"+plainchat.Bot+" "+text)
}

func (d *chatDriver) reply(t conversation.Thread, person, text string) {
	d.write(t, person, "@"+plainchat.Bot+" "+text)
}

// choose reads the command from the thread, as a person would.
func (d *chatDriver) choose(t conversation.Thread, person, label string) {
	d.rig.t.Helper()
	line := regexp.MustCompile("`(/[^`]+)` for `" + regexp.QuoteMeta(label) + "`")
	for _, text := range slices.Backward(d.public(t)) {
		if match := line.FindStringSubmatch(text); match != nil {
			d.write(t, person, match[1])
			return
		}
	}
	d.rig.t.Fatalf("no post offers the choice %q: %q", label, d.public(t))
}

func (d *chatDriver) public(t conversation.Thread) (texts []string) {
	for _, m := range d.Messages(t) {
		if m.From == plainchat.Bot {
			texts = append(texts, m.Text)
		}
	}
	return texts
}

func (d *chatDriver) toldTo(t conversation.Thread, person string) []string {
	return slices.DeleteFunc(d.public(t), func(text string) bool { return !strings.HasPrefix(text, "@"+d.id(person)+" ") })
}
