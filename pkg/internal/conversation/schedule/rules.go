package schedule

import (
	"reflect"
	"strings"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation/clock"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/machine"
)

// maxLate is how late an occurrence may still run.
const maxLate = 24 * time.Hour

// Host is what the rules need from the rest of the conversation.
type Host interface {
	// StoredAgent returns the agent that the log names. AdoptAgent logs the present one in its place.
	StoredAgent() string
	AdoptAgent()
	// Barred says why the config no longer admits a place, or returns "".
	Barred(place ident.Place) string
	// Publish updates the lists of schedules.
	Publish(listing Listing)
	// TellOwner says something in the schedule's thread, and notifies those who decide for its owner.
	TellOwner(owner ident.Actor, text string)
	// OpenThread queues the post that opens a thread, if some mail needs one.
	OpenThread()
	// Waiting reports whether a turn is standing still for a wait.
	Waiting(turn int) bool
	// StopRun ends a run's turn, if that can still be stopped.
	StopRun(turn int, reason string)
}

// Machine has the rules.
type Machine struct {
	*machine.Pass
	State *State
	// Configured is what the config now says of this schedule, if it is one of the config's. Agent is its agent there.
	Configured *Definition
	Agent      string
	Host       Host
}

// Take carries out an order. It reports false if there is no schedule to change, or already one to be made.
func (m Machine) Take(order Order, by string, sentAt clock.Time) bool {
	exists := m.State.Definition != nil
	if exists == (order.Action == Create) {
		return false
	}
	m.change(&Changed{Order: order, By: by, Since: sentAt})
	return true
}

// change works out the next occurrence after an order, and logs both.
func (m Machine) change(ev *Changed) {
	def := m.State.Definition
	switch {
	case ev.Action == Create:
		def = ev.Definition
		ev.Next = def.after(ev.Since, ev.Since)
	case ev.Action == Resume && m.State.Paused && def.When.At == "": // What was missed during the pause is not made up.
		ev.Next = def.after(m.State.Since, m.Now)
	case ev.Action != Delete:
		ev.Next = m.State.Next
	}
	m.Emit(ev)
	m.publish(def)
	if ev.Action == Delete {
		m.Host.StopRun(m.State.LastRun().Turn, "deleted")
	}
}

func (m Machine) remove(reason string) {
	m.change(&Changed{Order: Order{Action: Delete}, Reason: reason})
}

// followConfig keeps a schedule from the config as the present config has it.
func (m Machine) followConfig() {
	if _, ok := ConfiguredName(m.ID); !ok {
		return
	}
	want, have := m.Configured, m.State.Definition
	switch {
	case want == nil && have == nil:
		return
	case want == nil:
		m.remove("it is no longer in the config")
		return
	case reflect.DeepEqual(want, have) && m.Host.StoredAgent() == m.Agent:
		return
	}
	m.Host.AdoptAgent()
	ev := &Changed{Order: Order{Action: Create, Definition: want}, Since: m.Now}
	sameTimes := have != nil && have.When == want.When
	if !sameTimes || m.State.Since == m.Now {
		m.change(ev)
		return
	}
	// A new prompt must not shift the interval, or drop a run that is due.
	ev.Since = m.State.Since
	ev.Next = m.State.Next
	m.Emit(ev)
	m.publish(want)
}

// KeepTime begins a run when one is due. Runs never overlap: occurrences that pass meanwhile become one.
func (m Machine) KeepTime() {
	if m.ID.Kind() != ident.KindSchedule {
		return
	}
	m.followConfig()
	m.Host.OpenThread()

	s, run := m.State, m.State.LastRun()
	due := s.Next != 0 && !s.Paused && m.Reached(s.Next)
	switch {
	case run.Open() && run.Turn == 0:
		m.prepare()
	case run.Open() && due && m.Host.Waiting(run.Turn):
		m.Host.StopRun(run.Turn, string(RunExpired))
		m.TellOwner("was still waiting when its next run came due, so that run has expired.")
		m.KeepTime()
	case run.Open(), s.Definition == nil:
	case s.Opening != 0: // The last run's thread is still being opened.
	case due || s.Asked:
		if m.MayStep() {
			m.beginRun(due)
			m.KeepTime()
		}
	case s.Next == 0 && s.Definition.Thread != "":
		m.remove("it has no more runs")
	}
}

// beginRun begins the occurrence that is due, or else the run that was asked for.
func (m Machine) beginRun(due bool) {
	s := m.State
	ev := &RunBegan{At: m.Now, Next: s.Next}
	if due {
		ev = &RunBegan{At: s.Next, Next: s.Definition.after(s.Since, m.Now)}
	}
	late := due && !s.Asked && m.tooLate()
	m.Emit(ev)
	switch {
	case late:
		m.SkipLateRun()
	case s.Definition.CheckIn && emptyChecklist(s.Definition.Checklist):
		m.endLastRun(RunSkipped, "the checklist is empty")
	}
}

// tooLate reports whether even the newest of the missed occurrences is more than a day old.
func (m Machine) tooLate() bool {
	recent := m.State.Definition.after(m.State.Since, m.Now.Add(-maxLate))
	missedRecently := recent != 0 && recent <= m.Now
	return m.Now.Sub(m.State.Next) > maxLate && !missedRecently
}

// RunIsLate reports whether the open run was due too long ago to go on.
func (m Machine) RunIsLate() bool { return m.Now.Sub(m.State.LastRun().At) > maxLate }

// SkipLateRun ends the open run. The owner is told if no other will follow.
func (m Machine) SkipLateRun() {
	const reason = "it was more than a day late"
	if turn := m.State.LastRun().Turn; turn != 0 {
		m.Host.StopRun(turn, reason)
	} else {
		m.endLastRun(RunSkipped, reason)
	}
	if m.State.Next == 0 {
		m.TellOwner("was due more than a day ago, so I have not run it.")
	}
}

// emptyChecklist reports whether a checklist has nothing but headings, bare bullets and blank lines.
func emptyChecklist(text string) bool {
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if !strings.HasPrefix(line, "#") && strings.Trim(line, "-*+[] ") != "" {
			return false
		}
	}
	return true
}

// Prepare checks that a schedule's owner is still there, and finds where a run's result can go.
type Prepare struct {
	Run        int
	Definition Definition
}

// Key implements [machine.Effect].
func (Prepare) Key() machine.Key { return machine.KeyPrepare }

// Prepared is the outcome of [Prepare].
type Prepared struct {
	Run int
	// Gone, if set, says why the owner may no longer use the agent. Nowhere says why the result has no place to go.
	Gone, Nowhere string
	Thread        ident.ID
	Place         ident.Place
}

func (m Machine) prepare() {
	def := m.State.Definition
	if def == nil {
		m.endLastRun(RunSkipped, "the schedule was deleted")
		return
	}
	place := def.Owner.Place
	if def.Channel != "" && def.Channel != LastActive {
		place = ident.Place{Channel: def.Channel}
	}
	if barred := m.Host.Barred(place); barred != "" {
		m.endLastRun(RunSkipped, barred)
		return
	}
	if m.MayAct() {
		m.Perform(Prepare{Run: m.State.LastRun().N, Definition: *def})
	}
}

// Handle takes the outcome of [Prepare].
func (m Machine) Handle(prepared Prepared) {
	run := m.State.LastRun()
	stillWanted := run.N == prepared.Run && run.Open() && run.Turn == 0 && m.State.Definition != nil
	switch {
	case !stillWanted:
	case prepared.Gone != "":
		m.endLastRun(RunSkipped, prepared.Gone)
		m.remove(prepared.Gone)
	case prepared.Nowhere != "":
		m.endLastRun(RunFailed, prepared.Nowhere)
	default:
		m.Emit(&RunPrepared{Thread: prepared.Thread, Place: prepared.Place})
	}
}
