package execution

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/baton-agent/baton/pkg/internal/conversation/wait"
)

const callPrefix = "call_"

// callID names the request too, so that a decision can never reach another execution's call.
func (x *Execution) callID(n any) string { return fmt.Sprint(callPrefix, x.Mail, "_", n) }

// MailOfCall returns the id of the request that a call's id names.
func MailOfCall(callID string) string {
	mail, _, _ := strings.Cut(strings.TrimPrefix(callID, callPrefix), "_")
	return mail
}

func asJSON(input string) json.RawMessage {
	input = cmp.Or(strings.TrimSpace(input), "{}")
	if json.Valid([]byte(input)) {
		return json.RawMessage(input)
	}
	quoted, _ := json.Marshal(input) // A string always encodes.
	return quoted
}

// lastApproval returns the newest approval of one of the turn's own calls, or nil.
func (x *Execution) lastApproval(call int) *Approval {
	for _, a := range slices.Backward(x.approvals) {
		if a.ofCall == call {
			return a
		}
	}
	return nil
}

// resultID returns the id under which a call's result is shown.
func (x *Execution) resultID(call int) string {
	if a := x.lastApproval(call); a != nil {
		return a.ID
	}
	return x.callID(call)
}

// gate shows an approval. A sub-agent's, or a plan's gate, has no call in this turn, so it gets one.
// So does a call that asks again, or a repeat of the first decision would pass for the second.
func (x *Execution) gate(w *wait.Wait) {
	call := Call{ID: x.callID(w.Call), Name: w.Tool, Input: asJSON(w.Input())}
	if w.Stage != "" {
		call.Input, _ = json.Marshal(map[string]string{"stage": w.Stage, "task": w.Input()}) // Strings always encode.
	}
	ownID := x.callID(fmt.Sprint("w", w.ID))
	switch earlier := x.lastApproval(w.Call); {
	case w.Call == 0:
		call.ID = ownID
		x.add(Called{call})
	case earlier != nil:
		call.ID = ownID
		x.add(Returned{CallID: earlier.ID, IsError: true, Output: "Not run yet: it needs approval again, as " + ownID + "."})
		x.add(Called{call})
	}
	x.approvals = append(x.approvals, &Approval{Call: call, Wait: w.ID, ofCall: w.Call})
	x.add(Gated{CallID: call.ID})
}

// waitEnded gives a call its result, unless it has just been approved and is yet to run.
func (x *Execution) waitEnded(w *wait.Wait, end wait.End) {
	for _, a := range x.approvals {
		if a.Wait != w.ID {
			continue
		}
		a.End = &end
		x.add(Decided{CallID: a.ID, Approved: end.Ending == wait.Approved, Outcome: string(end.Ending)})
		switch {
		case end.Ending == wait.Denied:
		case end.Ending != wait.Approved:
			x.add(Returned{CallID: a.ID, IsError: true, Output: "Not run: the approval has ended as " + string(end.Ending) + "."})
		case w.Call == 0:
			x.add(Returned{CallID: a.ID, Output: "Approved. A sub-agent goes on with it."})
		}
		return
	}
	if w.Call != 0 {
		x.add(Returned{CallID: x.resultID(w.Call), IsError: end.Ending != wait.Done, Output: cmp.Or(end.Text, string(end.Ending))})
	}
}
