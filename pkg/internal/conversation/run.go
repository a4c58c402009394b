package conversation

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/baton-agent/baton/pkg/internal/text/clip"
)

// AllClear is a scheduled run's other word for [NoReply].
const AllClear = "HEARTBEAT_OK"

const keptRuns = 20

// RunResult is how a run ended.
type RunResult string

// The results.
const (
	RunReported RunResult = "reported"
	RunQuiet    RunResult = "quiet"
	RunSkipped  RunResult = "skipped"
	RunExpired  RunResult = "expired"
	RunFailed   RunResult = "failed"
)

// failureBackoff is the least time to the next run, by the number of failures in a row.
var failureBackoff = []time.Duration{30 * time.Second, time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour}

// Run is one occurrence of a schedule.
type Run struct {
	N      int       `json:"n,omitempty"`
	At     Time      `json:"at,omitempty"`
	Turn   int       `json:"turn,omitempty"`
	Result RunResult `json:"result,omitempty"`
	Reason string    `json:"reason,omitempty"`
	// Home is its thread, and is set once the next run has begun.
	Home ID `json:"home,omitempty"`
}

func (r *Run) open() bool { return r.N != 0 && r.Result == "" }

// run returns the newest run, or an empty one.
func (s *Schedule) run() *Run {
	if len(s.Runs) == 0 {
		return &Run{}
	}
	return &s.Runs[len(s.Runs)-1]
}

// failures counts the failed runs in a row, up to run n.
func (s *Schedule) failures(n int) (count int) {
	for _, r := range slices.Backward(s.Runs) {
		switch {
		case r.N > n, r.Result == RunSkipped:
		case r.Result != RunFailed:
			return count
		default:
			count++
		}
	}
	return count
}

// RunBegan claims an occurrence, which is what makes it run once.
type RunBegan struct {
	At   Time `json:"at"`
	Next Time `json:"next,omitempty"`
}

func (ev *RunBegan) apply(s *State, _ *Entry) error {
	sc := &s.Schedule
	if sc.Definition == nil {
		return errors.New("there is no schedule")
	}
	sc.run().Home = sc.Home
	sc.Runs = append(sc.Runs[max(len(sc.Runs)-keptRuns+1, 0):], Run{N: sc.run().N + 1, At: ev.At})
	sc.Next, sc.Asked, sc.Home, sc.Channel = ev.Next, false, sc.Definition.Thread, ""
	return nil
}

func (d *decision) beginRun(due bool) {
	sc := &d.s.Schedule
	ev, late := &RunBegan{At: d.Now, Next: sc.Next}, false
	if due {
		ev.At, ev.Next = sc.Next, sc.after(max(d.Now, sc.Next))
		recent := sc.after(d.Now.Add(-maxLate))
		late = d.Now.Sub(sc.Next) > maxLate && (recent == 0 || recent > d.Now) && !sc.Asked
	}
	d.emit(ev)
	switch def := sc.Definition; {
	case late:
		if d.endRun(RunSkipped, "it was more than a day late"); ev.Next == 0 {
			d.tellOwner("was due more than a day ago, so I have not run it.")
		}
	case def.CheckIn && emptyChecklist(def.Checklist):
		d.endRun(RunSkipped, "the checklist is empty")
	}
}

// emptyChecklist reports whether a checklist has nothing but headings, bare bullets and blank lines.
func emptyChecklist(text string) bool {
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); !strings.HasPrefix(line, "#") && strings.Trim(line, "-*+[] ") != "" {
			return false
		}
	}
	return true
}

// RunEnded closes a run, or corrects one whose result could not be posted after all.
type RunEnded struct {
	Run    int       `json:"run"`
	Result RunResult `json:"result"`
	Reason string    `json:"reason,omitempty"`
	// Alert is a digest of what a check-in said.
	Alert string `json:"alert,omitempty"`
}

func (ev *RunEnded) apply(s *State, e *Entry) error {
	sc := &s.Schedule
	run := find(sc.Runs, func(r *Run) bool { return r.N == ev.Run })
	if run == nil {
		return errors.New("no such run")
	}
	run.Result, run.Reason = ev.Result, ev.Reason
	sc.Alerts = slices.DeleteFunc(slices.Clone(sc.Alerts), func(a Seen) bool { return e.At.Sub(a.At) >= maxLate || ev.Result == RunFailed })
	if ev.Alert != "" {
		sc.Alerts = append(sc.Alerts, Seen{Hash: ev.Alert, At: e.At})
	}
	if n := sc.failures(ev.Run); ev.Result == RunFailed && sc.Next != 0 {
		sc.Next = max(sc.Next, e.At.Add(failureBackoff[min(n, len(failureBackoff))-1]))
	}
	return nil
}

func (d *decision) endRun(result RunResult, reason string) {
	d.closeRun(&RunEnded{Run: d.s.Schedule.run().N, Result: result, Reason: reason})
}

func (d *decision) closeRun(ev *RunEnded) {
	sc := &d.s.Schedule
	d.emit(ev)
	d.list(sc.Definition)
	switch n := sc.failures(ev.Run); {
	case ev.Result != RunFailed:
	case n == 2:
		d.tellOwner("has failed twice in a row. " + ev.Reason)
	case sc.Next == 0 && n == 1: // There will be no second.
		d.tellOwner("has failed. " + ev.Reason)
	}
}

func (d *decision) tellOwner(what string) {
	def := d.s.Schedule.Definition
	if def == nil {
		return
	}
	who := slices.DeleteFunc(slices.Clone(def.Owner.deciders()), IsGroup)
	text := fmt.Sprintf("%s The schedule “%s” %s", strings.Join(mentions(who), " "), clip.End(cmp.Or(def.Prompt, def.Checklist), 100), what)
	d.announce(Post{Text: strings.TrimSpace(text), Mention: who})
}

func (d *decision) expireRun(t *Turn) {
	d.end(t, &TurnEnded{Ending: Stopped, AbortReason: string(RunExpired)})
	d.tellOwner("was still waiting when its next run came due, so that run has expired.")
}

// salvage tells what came of the waits of a run that is cut short, since nothing will resume it.
func (d *decision) salvage(t *Turn, ev *TurnEnded) {
	if d.ID.Kind() != KindSchedule || ev.Ending != Stopped && ev.Ending != Failed {
		return
	}
	if text := strings.TrimSpace(t.Reply + "\n\n" + strings.Join(t.Owed, "\n\n")); text != "" {
		d.announce(Post{Text: "A scheduled run ended early. This is how far it got:\n\n" + text})
	}
}

// runEnded sends a run's result home, unless there is nothing new to say.
func (d *decision) runEnded(t *Turn) {
	sc := &d.s.Schedule
	if run := sc.run(); !run.open() || run.Turn != t.ID {
		return
	}
	ev := &RunEnded{Run: sc.run().N, Result: RunReported}
	def := cmp.Or(sc.Definition, &Definition{})
	if def.CheckIn && !t.Waited { // What came of a wait is never held back.
		ev.Alert = Digest(strings.Fields(strings.ToLower(t.Reply)))
	}
	switch {
	case t.Failure != nil:
		ev.Result, ev.Reason, ev.Alert = RunFailed, t.Failure.Words(), ""
	case t.AbortReason == string(RunExpired):
		ev.Result, ev.Alert = RunExpired, ""
	case t.Ending == Stopped:
		ev.Result, ev.Reason, ev.Alert = RunSkipped, t.AbortReason, ""
	case t.Reply == "":
		ev.Result, ev.Alert = RunQuiet, ""
	case slices.ContainsFunc(sc.Alerts, func(a Seen) bool { return a.Hash == ev.Alert && d.Now.Sub(a.At) < maxLate }):
		ev.Result, ev.Reason, ev.Alert = RunQuiet, "it said the same within a day", ""
	default:
		opens := sc.Home == "" && !slices.ContainsFunc(d.s.Errands, Errand.homeless)
		d.sendHome(Mail{Kind: MailReport, Report: &Report{Text: t.Reply, Opened: opens, Run: ev.Run, Prompt: clip.End(def.Prompt, 500)}})
	}
	d.closeRun(ev)
}

// undelivered corrects a run whose result did not reach its thread.
func (d *decision) undelivered(r Receipt) {
	if find(d.s.Schedule.Runs, func(run *Run) bool { return run.N == r.Run && run.Result == RunReported }) != nil {
		d.closeRun(&RunEnded{Run: r.Run, Result: RunFailed, Reason: "Its result could not be posted: " + r.Reason + "."})
	}
}
