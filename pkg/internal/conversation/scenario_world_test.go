package conversation_test

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/codec"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
)

// mainThread is where a scenario begins.
const mainThread conversation.ID = "chat:ops:1"

// world is all that a scenario plays in: a clock, a config, and conversations that can send each other mail.
type world struct {
	t   *testing.T
	pos string
	out *printer

	now     conversation.Time
	config  *config
	all     []*worker
	current *worker
	// modes has the command that last said how a kind of effect is finished.
	modes map[string]*command
	// sent holds the mail that commands have made, by id.
	sent map[string]conversation.Mail
	// applied holds each event since the last check, as it was when it was emitted.
	applied []snapshot
}

type snapshot struct {
	event conversation.Event
	json  []byte
}

func newWorld(t *testing.T) *world {
	w := &world{t: t}
	conversation.WatchEvents(t, func(ev conversation.Event) { w.applied = append(w.applied, snapshot{ev, w.marshal(ev)}) })
	w.reset()
	return w
}

func (w *world) reset() {
	w.now = conversation.At(time.Date(2027, time.January, 4, 9, 0, 0, 0, time.UTC))
	w.config = newConfig()
	w.all = nil
	w.modes = map[string]*command{}
	w.sent = map[string]conversation.Mail{}
	w.current = w.find(mainThread)
}

func (w *world) marshal(v any) []byte {
	data, err := codec.Marshal(v)
	w.check(err)
	return data
}

// checkEventsUnchanged fails if an event differs from what it was when it was applied.
func (w *world) checkEventsUnchanged() {
	for _, then := range w.applied {
		if now := w.marshal(then.event); !bytes.Equal(now, then.json) {
			w.fatalf("%s was changed after it was emitted:\n%s\n%s", conversation.Name(then.event), then.json, now)
		}
	}
	w.applied = nil
}

// find returns the conversation with an id. Threads and children have ids that are hard to read, and so get names.
func (w *world) find(id conversation.ID) *worker {
	alike := 1
	for _, c := range w.all {
		if c.id == id {
			return c
		}
		if family(c.id) == family(id) {
			alike++
		}
	}
	c := &worker{world: w, id: id, name: string(id)}
	if id == mainThread {
		c.name = "thread"
	} else if family(id) != "" {
		c.name = fmt.Sprint(family(id), alike)
	}
	w.all = append(w.all, c)
	return c
}

func family(id conversation.ID) string {
	switch {
	case id.IsThread():
		return "thread"
	case id.Kind() == ident.KindChild:
		return "child"
	}
	return ""
}

// named takes a name or an id.
func (w *world) named(name string) *worker {
	if i := slices.IndexFunc(w.all, func(c *worker) bool { return c.name == name }); i >= 0 {
		return w.all[i]
	}
	if !strings.Contains(name, ":") {
		w.fatalf("there is no conversation %q", name)
	}
	return w.find(conversation.ID(name))
}

// runWorkers lets each conversation that has been woken decide, until none has more to do at this instant.
func (w *world) runWorkers() {
	for {
		i := slices.IndexFunc(w.all, func(c *worker) bool { return c.woken })
		if i < 0 {
			return
		}
		w.all[i].work()
	}
}

// advance moves the clock, and fires each timer on the way. With no duration it goes to the next timer.
func (w *world) advance(cmd *command) {
	end := w.now.Add(w.span(cmd.word(0)))
	if end == w.now {
		end = cmp.Or(w.nextTimer(), w.now)
	}
	asleep := cmd.has("asleep")
	for w.now < end {
		next := w.nextTimer()
		if asleep || next == 0 || next > end {
			next = end
		}
		w.now = next
		for _, c := range w.all {
			c.woken = c.woken || c.due != 0 && c.due <= w.now
		}
		if w.now < end {
			w.runWorkers()
		}
	}
}

func (w *world) nextTimer() (next conversation.Time) {
	for _, c := range w.all {
		if c.due > w.now && (next == 0 || c.due < next) {
			next = c.due
		}
	}
	return next
}

// setMode takes "auto", "watch" or "manual" with kinds of effect. The rest of the line goes to their outcomes.
func (w *world) setMode(cmd *command) {
	if !slices.Contains(routineEffects, cmd.word(0)) {
		w.fatalf("%q is not a routine effect", cmd.word(0))
	}
	for _, kind := range cmd.words {
		w.modes[kind] = cmd
	}
	clear(cmd.unused)
}

// mode says how a kind of effect is finished: "auto" at once and unseen, "watch" at once, or "manual" by a command.
func (w *world) mode(kind string) *command {
	if !slices.Contains(routineEffects, kind) {
		return w.parse("manual")
	}
	return cmp.Or(w.modes[kind], w.parse("auto"))
}
