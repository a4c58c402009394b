package conversation_test

import (
	"bytes"
	"cmp"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
)

const (
	sliceLength = 10 * time.Minute
	// maxDecisions is far more than one instant needs. It turns a loop in the core into a failure.
	maxDecisions = 200
)

// worker is one conversation with a small model of the loop in package runner: decide, log, and then perform.
type worker struct {
	*world
	id   conversation.ID
	name string

	log     [][]byte
	mailbox []conversation.Mail
	state   conversation.State
	// twin is folded from the same entries as state, and no decision ever sees it.
	twin conversation.State
	// logBytes is the size of the log from the last checkpoint on.
	logBytes int

	epoch int64
	due   conversation.Time
	woken bool
	// slice is nil while no worker holds the conversation.
	slice *slice
}

// slice is what a worker has only in memory, and so loses in a crash.
type slice struct {
	agent           string
	memo            *conversation.Memo
	running         []conversation.Effect
	outcomes        []conversation.Outcome
	spent           map[conversation.Key]conversation.Spend
	closing, closed bool
	timeLeft        time.Duration
}

func (c *worker) receive(m conversation.Mail) {
	stored, err := m.Encode()
	c.check(err)
	m, err = mail.Decode(stored)
	c.check(err)
	c.mailbox = append(c.mailbox, m)
	c.woken = true
}

// hold returns the present slice, and begins one if there is none.
func (c *worker) hold() *slice {
	if c.slice != nil {
		return c.slice
	}
	stored := c.state.Agent
	for _, m := range c.mailbox {
		stored = cmp.Or(stored, m.Agent)
	}
	c.epoch++
	c.slice = &slice{agent: c.config.agentFor(stored), spent: map[conversation.Key]conversation.Spend{}}
	return c.slice
}

// work decides until the conversation waits for an effect, or has nothing to do and is released.
func (c *worker) work() {
	c.out.touch(c)
	for range maxDecisions {
		c.woken = false
		s := c.hold()
		actions, ok := c.decide()
		if !ok {
			c.slice = nil
			c.due = 0
			return
		}
		c.commit(actions)
		dueNow := c.due != 0 && c.due <= c.now
		switch {
		case len(actions.Events) > 0, len(s.outcomes) > 0:
		case len(s.running) > 0:
			return
		case !dueNow:
			c.release()
			return
		case s.closing, actions.HandOver:
			c.out.line(c, "slice", "hands over to a new slice")
			c.release()
		}
	}
	c.fatalf("%s does not come to rest", c.name)
}

func (c *worker) release() {
	c.mailbox = slices.DeleteFunc(c.mailbox, func(m conversation.Mail) bool { return c.state.HasTaken(m.ID) })
	c.slice = nil
}

func (c *worker) input() conversation.Input {
	s := c.hold()
	rules := c.config.rulesFor(c.id, s.agent)
	if s.memo == nil {
		s.memo = new(c.state.Memo(rules))
	}
	in := conversation.Input{
		ID: c.id, Epoch: c.epoch, Now: c.now, Rules: rules, Mail: c.mailbox, Outcomes: s.outcomes, Spent: s.spent,
		Memo: *s.memo, Closing: s.closing, Closed: s.closed,
	}
	if s.timeLeft > 0 {
		in.TimeLeft = s.timeLeft
		in.SliceLength = sliceLength
	}
	return in
}

// decide makes one decision, and checks that it has changed nothing but its own copy of the state.
func (c *worker) decide() (actions conversation.Actions, ok bool) {
	in := c.input()
	mailBefore := c.marshal(in.Mail)
	verdictsBefore := maps.Clone(in.Memo.Verdicts)
	actions, fault := conversation.Decide(&c.state, in)
	if fault != nil && fault.Cause != plantedBug {
		c.fatalf("%v\n%s", fault, fault.Stack)
	}
	c.checkEventsUnchanged()
	if !reflect.DeepEqual(&c.state, &c.twin) {
		c.fatalf("a decision changed the state that it was given:\n%s\n%s", c.marshal(c.twin), c.marshal(c.state))
	}
	if !bytes.Equal(c.marshal(in.Mail), mailBefore) || !reflect.DeepEqual(in.Memo.Verdicts, verdictsBefore) {
		c.fatalf("a decision changed its input")
	}
	if fault != nil {
		c.out.line(c, "fault", c.out.fields(c.marshal(fault)))
	}
	return actions, fault == nil
}

// commit logs a decision's events, and only then performs its effects.
func (c *worker) commit(actions conversation.Actions) {
	s, before := c.slice, c.logBytes
	if len(actions.Events) > 0 {
		c.append(actions.Events...)
	}
	s.outcomes = nil
	s.memo = &actions.Memo
	c.due = actions.Due
	for _, e := range slices.Clone(s.running) {
		if !c.state.Wants(e.Key()) {
			c.out.effect(c, "cancel", e)
			s.remove(e)
		}
	}
	// A worker runs one effect for each key.
	busy := map[conversation.Key]bool{}
	for _, e := range s.running {
		busy[e.Key()] = true
	}
	for _, e := range actions.Effects {
		if !busy[e.Key()] {
			c.perform(e)
		}
		busy[e.Key()] = true
	}
	if !c.config.checkpoints {
		return
	}
	if checkpoint := c.state.Checkpoint(before, c.logBytes, c.mailbox, c.now); checkpoint != nil {
		c.append(checkpoint.Events()...)
	}
}

// append folds only what it has read back from the stored form.
func (c *worker) append(events ...conversation.Event) {
	entry := &conversation.Entry{Epoch: c.epoch, At: c.now, Events: events}
	stored, err := entry.Encode()
	c.check(err)
	c.log = append(c.log, stored)
	if entry.IsCheckpoint() {
		c.logBytes = 0
	}
	c.logBytes += len(stored)
	c.fold(stored)
	c.out.entry(c, c.decode(stored))
}

func (c *worker) decode(stored []byte) *conversation.Entry {
	entry, err := conversation.DecodeEntry(stored)
	c.check(err)
	return entry
}

func (c *worker) fold(stored []byte) {
	c.check(c.state.Fold(c.decode(stored)))
	c.check(c.twin.Fold(c.decode(stored)))
	c.checkEventsUnchanged()
}

func (c *worker) perform(e conversation.Effect) {
	s := c.slice
	c.out.effect(c, "do", e)
	if mode := c.mode(effectKind(e)); mode.name == "manual" {
		s.running = append(s.running, e)
	} else {
		s.outcomes = append(s.outcomes, c.outcome(e, mode))
	}
}

func (s *slice) remove(e conversation.Effect) {
	s.running = slices.DeleteFunc(s.running, func(other conversation.Effect) bool { return other.Key() == e.Key() })
}

// control runs the commands that act on the worker itself.
func (c *worker) control(cmd *command) {
	c.woken = true
	switch cmd.name {
	case "wake":
	case "crash":
		c.takeOver(true)
	case "back-off":
		c.takeOver(false)
	case "closing":
		c.hold().closing = true
	case "time-left":
		c.hold().timeLeft = c.span(cmd.word(0))
	case "cut":
		c.cut(cmd.has("whole"))
	case "lose":
		c.lose(c.number(cmd.word(0)))
	case "abandon":
		c.append(c.state.Abandon(int64(len(c.log)), c.input()).Events()...)
	default:
		c.fatalf("there is no command %q", cmd.name)
	}
}

// takeOver drops all that the last worker had in memory. The next one fences it before it reads any mail.
func (c *worker) takeOver(crash bool) {
	c.slice = nil
	c.hold()
	c.append(&conversation.Fenced{Crash: crash})
}

// cut ends the slice, with all that is still running.
func (c *worker) cut(hadWholeSlice bool) {
	s := c.hold()
	for _, e := range s.running {
		s.outcomes = append(s.outcomes, conversation.Cut{Start: e.Key(), HadWholeSlice: hadWholeSlice, Timeout: sliceLength})
	}
	s.running = nil
	s.closing = true
	s.closed = true
}

// lose damages the nth entry from the end, and goes on as a worker does once an operator has allowed a repair.
func (c *worker) lose(n int) {
	good, lost := c.log[:len(c.log)-n], c.log[len(c.log)-n:]
	loss := conversation.Loss{After: int64(len(good)), Last: int64(len(c.log)), Until: c.decode(lost[0]).At}
	for _, stored := range lost[1:] {
		loss.Readable = append(loss.Readable, c.decode(stored))
	}
	c.state = conversation.State{}
	c.twin = conversation.State{}
	for _, stored := range good {
		c.fold(stored)
	}
	c.slice = nil
	c.hold()
	c.append(c.state.Salvage(loss, c.now).Events()...)
}
