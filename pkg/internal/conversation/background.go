package conversation

import (
	"errors"
	"time"
)

// CalledBack keeps a callback that came before its tool had returned.
type CalledBack struct {
	Turn int    `json:"turn"`
	Call int    `json:"call"`
	Text string `json:"text"`
}

func (ev *CalledBack) apply(s *State, _ *Entry) error {
	if ev.Text == "" {
		return errors.New("a callback has text")
	}
	return s.changeCall(ev.Turn, ev.Call, func(t *Turn, c *Call) {
		if c.Early = ev.Text; c.Wait == 0 { // An approved call's result is owed when its round closes.
			s.owe(t, owed(c.Call.Name, string(Done), ev.Text))
		}
	})
}

func (d *decision) calledBackEarly(s *Settle) bool {
	t := d.s.current()
	if t == nil || find(t.Calls, func(c *Call) bool { return c.ID == s.Call && c.Result == nil && c.BackgroundMs > 0 && c.Early == "" }) == nil {
		return false
	}
	d.emit(&CalledBack{Turn: t.ID, Call: s.Call, Text: "The work has finished: " + s.Text})
	return true
}

// awaitCallback is for a background call that has started or, if unsure, may have.
func (d *decision) awaitCallback(t *Turn, c Call, detail string, unsure bool) {
	if c.Early != "" {
		d.endCall(t, c.ID, Result{Text: c.Early})
		return
	}
	w := Wait{Kind: WaitBackground, Timeout: time.Duration(c.BackgroundMs) * time.Millisecond, CallDigest: callDigest(c.Call), Unsure: unsure}
	d.await(t, c, w, detail)
}
