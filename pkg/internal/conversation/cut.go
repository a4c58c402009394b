package conversation

import "time"

// Cut is the outcome of any effect that was still running when its slice had to end.
type Cut struct {
	Start Key
	// Whole is set if the effect had the slice nearly to itself, so that another would not be enough either.
	Whole bool
	// Timeout is how long a slice lasts.
	Timeout time.Duration
}

// StepCut closes a step that is to be taken again in the next slice.
type StepCut struct {
	Turn int `json:"turn"`
	// Call is zero for a model call.
	Call  int   `json:"call,omitempty"`
	Spend Spend `json:"spend,omitzero"`
}

func (ev *StepCut) apply(s *State, e *Entry) error {
	if ev.Call == 0 {
		return s.change(ev.Turn, func(t *Turn) { s.modelCallEnded(t, ev.Spend, e) })
	}
	return s.changeCall(ev.Turn, ev.Call, func(t *Turn, c *Call) {
		t.stepEnded(c.Start, e)
		c.Start = Start{}
	})
}

func (o Cut) settle(d *decision) {
	if d.s.posting(o.Start) != nil {
		PostResult{Start: o.Start, Retry: true, Unsure: true, Reason: "the slice ended"}.settle(d)
		return
	}
	switch {
	case d.s.takingIn(o.Start):
		d.emit(&IntakeDelayed{Until: d.Now, Reason: "the slice ended", Lost: o.Whole, Spend: d.Spent[o.Start]})
	case o.Start == keyPaint:
		PaintResult{Look: d.Memo.Shown, Failed: true, Unsure: true}.settle(d)
	}
	limit := o.Timeout.Round(time.Second).String()
	switch t, c := d.s.step(o.Start); {
	case t == nil:
	case c != nil && (o.Whole || c.Replay == ReplayNever):
		d.lose(t, *c, "it was still running at the end of the "+limit+" that a worker has")
	case c != nil:
		d.emit(&StepCut{Turn: t.ID, Call: c.ID})
	case !o.Whole:
		d.discard(t)
		d.emit(&StepCut{Turn: t.ID, Spend: d.Spent[o.Start]})
	case t.Attempt.Compacting > 0:
		Summarised{Start: o.Start, Spend: d.Spent[o.Start]}.settle(d)
	default:
		d.fail(t, Failure{Code: CodeStepTooLong, Limit: limit})
	}
}
