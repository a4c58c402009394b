package conversation

import (
	"fmt"
	"runtime/debug"

	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	"github.com/baton-agent/baton/pkg/internal/text/clip"
)

// maxFaultCause and maxBlamed keep a fault small enough for a conversation's head.
const (
	maxFaultCause = 300
	maxBlamed     = 10
)

// Fault is a bug that a conversation has run into: all of it can be read, but deciding what comes next panics.
type Fault struct {
	Cause string `json:"cause"`
	// Mail has the ids of the mail to blame. If it is empty, the fault lies in the work under way.
	Mail []string `json:"mail,omitempty"`
	// Stack is for the worker's log.
	Stack string `json:"-"`
}

func (f *Fault) Error() string { return "a bug stops the next decision: " + f.Cause }

// Catch runs f, and returns its panic as a fault, or nil.
func Catch(f func()) (fault *Fault) {
	defer func() {
		if value := recover(); value != nil {
			fault = &Fault{Cause: clip.End(fmt.Sprint(value), maxFaultCause), Stack: string(debug.Stack())}
		}
	}()
	f()
	return nil
}

// Decide is [Next] for a worker. If that panics, it finds out whether some mail is to blame.
func Decide(s *State, in Input) (actions Actions, fault *Fault) {
	fault = Catch(func() { actions = Next(s, in) })
	if fault != nil {
		fault.Mail = blame(s, in)
	}
	return actions, fault
}

// blame adds the mail one piece at a time, and returns the ids of those that bring the panic.
func blame(s *State, in Input) []string {
	panics := func(mailbox []Mail) bool {
		trial := in
		trial.Mail = mailbox
		return Catch(func() { Next(s, trial) }) != nil
	}
	if panics(nil) {
		return nil
	}
	var sound []Mail
	var blamed []string
	for _, m := range mail.InOrder(in.Mail) {
		if !panics(append(sound, m)) {
			sound = append(sound, m)
		} else if len(blamed) < maxBlamed {
			blamed = append(blamed, m.ID)
		}
	}
	return blamed
}

// Abandon returns the checkpoint from which a conversation goes on after a fault in its work. seq is the number of its
// last entry. The next decision then ends that work, as it does after a loss.
func (s *State) Abandon(seq int64, in Input) *Checkpoint {
	in.Mail, in.Outcomes = nil, nil
	salvage := func(kept *State) *Checkpoint {
		c := kept.Salvage(Loss{After: seq, Last: seq}, in.Now)
		c.State.Faulted = true
		return c
	}
	var withWork *Checkpoint
	fault := Catch(func() {
		withWork = salvage(s)
		Next(&withWork.State, in)
	})
	if fault == nil {
		return withWork
	}
	return salvage(s.withoutWork())
}

// withoutWork is for a state whose work cannot even be ended. The transcript goes too, as it may have open calls.
func (s *State) withoutWork() *State {
	return &State{
		Agent: s.Agent, Seen: s.Seen, Last: s.Last, Spend: s.Spend, ActiveAt: s.ActiveAt,
		Children: s.Children, Origin: s.Origin, Unconfirmed: s.Unconfirmed,
		Intake:     s.Intake.WithoutMail(),
		Jobs:       s.Jobs.Forgotten(),
		Schedule:   s.Schedule.WithoutRuns(),
		Damage:     Damage{LostUntil: s.LostUntil},
		Forgetting: Forgetting{Forget: s.Forget, Erasing: s.Erasing, ForgetAgain: s.ForgetAgain},
	}
}
