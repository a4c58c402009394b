package conversation

import (
	"errors"
	"fmt"
	"slices"
)

// State is a fold of the log. Its JSON form is a checkpoint, and so part of the format.
type State struct {
	Agent string `json:"agent,omitempty"`
	// Seen recognises repeated mail.
	Seen Remembered `json:"seen,omitempty"`
	// Inbox holds mail that was taken and has not been routed, and Early mail whose target has not come.
	Inbox  []Pending `json:"inbox,omitempty"`
	Early  []Pending `json:"early,omitempty"`
	Intake Intake    `json:"intake,omitzero"`
	// AdmitRetry and StopRetry are timers of the first release. Each piece of mail now has its own [Hold].
	AdmitRetry Retry `json:"admitRetry,omitzero"`
	StopRetry  Retry `json:"stopRetry,omitzero"`
	// Joined is set once the bot takes part in the thread, and Muted while it is to keep out.
	Joined bool `json:"joined,omitempty"`
	Muted  bool `json:"muted,omitempty"`
	// People have spoken in the thread. Passed holds the timestamps of messages that were kept only as context.
	People []string `json:"people,omitempty"`
	Passed []string `json:"passed,omitempty"`
	// StoppedAt is when the newest stop was sent. It also stops older requests that arrive after it.
	StoppedAt  Time      `json:"stoppedAt,omitempty"`
	Transcript []Message `json:"transcript,omitempty"`
	// Aside holds what belongs to no turn and is not yet in the transcript.
	Aside []Message `json:"aside,omitempty"`
	// Measured is the transcript's size when a model last counted it.
	Measured Measure `json:"measured,omitzero"`
	// Turns holds every unfinished turn and the newest ended ones, oldest first.
	Turns  []Turn `json:"turns,omitempty"`
	Outbox []Post `json:"outbox,omitempty"`
	Sweep  Sweep  `json:"sweep,omitzero"`
	// Waits holds every open wait and the newest ended ones, oldest first.
	Waits  []Wait  `json:"waits,omitempty"`
	Grants []Grant `json:"grants,omitempty"`
	// Unconfirmed has the digests of calls whose outcome is unknown. The same call needs a person's approval.
	Unconfirmed []string `json:"unconfirmed,omitempty"`
	Repaint     Repaint  `json:"repaint,omitzero"`
	// Errands and Audit hold what has yet to be written elsewhere.
	Errands      []Errand `json:"errands,omitempty"`
	Audit        []Record `json:"audit,omitempty"`
	AuditTrouble Trouble  `json:"auditTrouble,omitzero"`
	// GivenUp holds the newest of those that never were. It outlives forgetting.
	GivenUp []GivenUp `json:"givenUp,omitempty"`
	// ErrandRetry is what the first release's entries fold to. Nothing reads it.
	ErrandRetry Retry `json:"errandRetry,omitzero"`
	// Children are those that a request to forget has to be passed on to.
	Children []ID `json:"children,omitempty"`
	// Origin is set in a child, and Schedule in a schedule's conversation.
	Origin   Origin   `json:"origin,omitzero"`
	Schedule Schedule `json:"schedule,omitzero"`
	// Crashes counts takeovers since the last progress.
	Crashes int `json:"crashes,omitempty"`
	// FencedBy is the epoch of the last fence.
	FencedBy int64 `json:"fencedBy,omitempty"`
	Spend    Spend `json:"spend,omitzero"`
	// ActiveAt is when mail last came or a turn last ended. Retention counts from it.
	ActiveAt Time `json:"activeAt,omitempty"`
	// Lost counts the entries that a repair gave up, until the work under way has been ended. Mail that was sent by
	// LostUntil may have been taken in them.
	Lost      int  `json:"lost,omitempty"`
	LostUntil Time `json:"lostUntil,omitempty"`
	// Faulted takes the place of Lost in a repair that gave up no entries, but only the work under way.
	Faulted bool `json:"faulted,omitempty"`
	// Forget is set from a request to forget until its checkpoint, and Erasing from then until the past is gone.
	Forget  bool `json:"forget,omitempty"`
	Erasing bool `json:"erasing,omitempty"`
	EraseAt Time `json:"eraseAt,omitempty"`
	// EraseTries counts the erasures in a row that failed.
	EraseTries int `json:"eraseTries,omitempty"`
	// ForgetAgain is set if errands or audit records were failing, and so were kept when the rest was forgotten.
	ForgetAgain bool     `json:"forgetAgain,omitempty"`
	Last        Counters `json:"last,omitzero"`
}

// Counters number things. They outlive forgetting, so that no tag or idempotency key is used twice.
type Counters struct {
	Turn   int `json:"turn,omitempty"`
	Call   int `json:"call,omitempty"`
	Post   int `json:"post,omitempty"`
	Start  int `json:"start,omitempty"`
	Wait   int `json:"wait,omitempty"`
	Errand int `json:"errand,omitempty"`
	Record int `json:"record,omitempty"`
	// Letter is when the last letter was sent.
	Letter Time `json:"letter,omitempty"`
}

// Start marks an effect whose start is logged and whose end is not. The zero value means that none is open.
type Start struct {
	ID int `json:"id"`
	// Epoch tells an effect of this slice from one that a dead worker left.
	Epoch int64 `json:"epoch"`
	At    Time  `json:"at"`
}

func (s Start) open() bool { return s.ID != 0 }

func (s *State) start(e *Entry) Start {
	s.Last.Start++
	return Start{ID: s.Last.Start, Epoch: e.Epoch, At: e.At}
}

// Fold applies an entry. After an error, which matches [ErrCorrupt] or [ErrNewer], the state must be dropped.
func (s *State) Fold(e *Entry) error {
	for _, ev := range e.Events {
		var err error
		if fault := Catch(func() { err = ev.apply(s, e) }); fault != nil {
			err = errors.New(fault.Cause)
		}
		if err != nil {
			return fmt.Errorf("%w: %s: %w", ErrCorrupt, Name(ev), err)
		}
	}
	return nil
}

// clone copies what events change in place. Messages and mail are never changed, so they are shared.
func (s *State) clone() *State {
	c := *s
	c.Seen = slices.Clip(s.Seen)
	c.GivenUp, c.Children = slices.Clip(s.GivenUp), slices.Clip(s.Children)
	c.Inbox, c.Early, c.Errands = slices.Clone(s.Inbox), slices.Clone(s.Early), slices.Clone(s.Errands)
	c.People, c.Passed, c.Grants, c.Audit = slices.Clip(s.People), slices.Clip(s.Passed), slices.Clip(s.Grants), slices.Clip(s.Audit)
	c.Schedule.Runs, c.Origin.Owed = slices.Clone(s.Schedule.Runs), slices.Clip(s.Origin.Owed)
	c.Waits = slices.Clone(s.Waits)
	for i, w := range c.Waits {
		c.Waits[i] = w.clone()
	}
	c.Transcript = slices.Clip(s.Transcript)
	c.Aside, c.Unconfirmed = slices.Clip(s.Aside), slices.Clip(s.Unconfirmed)
	c.Outbox = slices.Clone(s.Outbox)
	c.Sweep.Posts = slices.Clip(s.Sweep.Posts)
	c.Turns = slices.Clone(s.Turns)
	for i := range c.Turns {
		t := &c.Turns[i]
		t.Requests = slices.Clip(t.Requests)
		t.Unshown, t.Loans = slices.Clip(t.Unshown), slices.Clip(t.Loans)
		t.Attempt.Failures = slices.Clip(t.Attempt.Failures)
		t.Calls, t.Ready, t.Owed = slices.Clone(t.Calls), slices.Clip(t.Ready), slices.Clip(t.Owed)
	}
	return &c
}

// find returns the first element that matches, or nil.
func find[T any](list []T, match func(*T) bool) *T {
	for i := range list {
		if match(&list[i]) {
			return &list[i]
		}
	}
	return nil
}

// Opened is a conversation's first event. Only a schedule from the config ever changes its agent.
type Opened struct {
	Agent string `json:"agent"`
}

func (ev *Opened) apply(s *State, _ *Entry) error {
	s.Agent = ev.Agent
	return nil
}
