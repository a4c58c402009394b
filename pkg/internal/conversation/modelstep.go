package conversation

import (
	"slices"
	"strconv"
	"time"

	"github.com/baton-agent/baton/pkg/model"
)

const (
	// maxRetries is how often a rate limit or an outage is retried by timer before the turn is blocked.
	maxRetries = 6
	// maxRetryWait is the longest hint that is waited out in silence. A longer one blocks the turn, which says so.
	maxRetryWait = 5 * time.Minute
)

// Attempt is the progress of a turn's present model step.
type Attempt struct {
	Start Start `json:"start,omitzero"`
	// Compacting is how many messages the open call is summarising, or zero for an ordinary call.
	Compacting int `json:"compacting,omitempty"`
	// Failures has one element for each model that was tried since the last wait.
	Failures []Failure `json:"failures,omitempty"`
	Retries  int       `json:"retries,omitempty"`
	RetryAt  Time      `json:"retryAt,omitempty"`
	// Compacted is set once this step has compacted, and Overflows counts its overflow errors.
	Compacted bool `json:"compacted,omitempty"`
	Overflows int  `json:"overflows,omitempty"`
	// Blocked is the failure that the turn has already announced, if it resumed by itself.
	Blocked *Failure `json:"blocked,omitempty"`
	Answer  *Answer  `json:"answer,omitempty"`
	// Wrote is set while the log has text from a call that has not ended.
	Wrote bool `json:"wrote,omitempty"`
}

// CallModel asks a model for the turn's next response.
type CallModel struct {
	Start Key
	Turn  int
	Actor Actor
	// Logs asks for the text to be reported in batches, and Shows for it to be streamed to the thread.
	Logs, Shows bool
	Model       string
	Transcript  []Message
}

// Key implements [Effect].
func (e CallModel) Key() Key { return e.Start }

// ModelStarted opens a model call.
type ModelStarted struct {
	Turn  int    `json:"turn"`
	Model string `json:"model"`
	// Compacting is set if the call summarises that many messages.
	Compacting int `json:"compacting,omitempty"`
}

func (ev *ModelStarted) apply(s *State, e *Entry) error {
	return s.change(ev.Turn, func(t *Turn) {
		t.stepStarted(e)
		t.Attempt.Start, t.Attempt.Compacting, t.Attempt.RetryAt = s.start(e), ev.Compacting, 0
		t.UpdatedAt, t.LastModelStart, t.Parked = e.At, s.Last.Start, false
	})
}

// step finds the open step with this key: a turn's model call, or one of its tool calls.
func (s *State) step(k Key) (*Turn, *Call) {
	t := s.current()
	if t == nil || k <= 0 {
		return nil, nil
	}
	if t.Attempt.Start.ID == int(k) {
		return t, nil
	}
	if c := find(t.Calls, func(c *Call) bool { return c.Start.ID == int(k) }); c != nil {
		return t, c
	}
	return nil, nil
}

// callModel also covers a call that a crash left open: it is simply made again.
func (d *decision) callModel(t *Turn) {
	d.discard(t)
	if len(t.Attempt.Failures) >= len(d.Rules.Models) {
		d.allModelsFailed(t)
		return
	}
	if !d.reached(t.Attempt.RetryAt) || !d.mayStep() {
		return
	}
	actor, ok := d.authorized(t, toCallModel)
	if !ok || !d.withinCaps(t) {
		return
	}
	d.show(t)
	if d.compact(t) {
		return
	}
	name := d.Rules.Models[len(t.Attempt.Failures)]
	d.emit(&ModelStarted{Turn: t.ID, Model: name})
	d.perform(CallModel{
		Start: Key(t.Attempt.Start.ID), Turn: t.ID, Actor: actor, Model: name, Transcript: slices.Clip(d.s.Transcript),
		Logs: t.Streams, Shows: d.Rules.Stream && d.ID.Kind() == KindThread && t.Draft == "" && len(d.s.Outbox) == 0,
	})
}

// Responded is the outcome of a [CallModel] that succeeded.
type Responded struct {
	Start  Key
	Parts  []model.Part
	Stop   model.Stop
	Prefix string
	Spend  Spend
	// Verdicts has one element for each call in Parts, so that the calls can start in the same entry.
	Verdicts []Verdict
}

// ModelEnded adds a response to the transcript, and opens a tool round if it has calls.
type ModelEnded struct {
	Turn   int          `json:"turn"`
	Parts  []model.Part `json:"parts,omitempty"`
	Stop   model.Stop   `json:"stop"`
	Prefix string       `json:"prefix,omitempty"`
	Spend  Spend        `json:"spend,omitzero"`
}

func (ev *ModelEnded) apply(s *State, e *Entry) error {
	return s.change(ev.Turn, func(t *Turn) {
		s.modelCallEnded(t, ev.Spend, e)
		t.Attempt, t.FirstBlockedAt = Attempt{}, 0
		t.HadOutput = t.HadOutput || len(ev.Parts) > 0
		if ev.Stop == model.Refused { // What a refusal left behind could get the next request refused too.
			t.Attempt.Answer = &Answer{Stop: ev.Stop}
			return
		}
		s.Transcript = append(s.Transcript, Message{Kind: Response, Turn: t.ID, Parts: ev.Parts, Prefix: ev.Prefix})
		if u := ev.Spend.Usage; u.Input+u.CacheRead+u.CacheWrite > 0 {
			s.Measured = Measure{Messages: len(s.Transcript), Tokens: u.Input + u.CacheRead + u.CacheWrite + u.Output}
		}
		for _, p := range ev.Parts {
			if p.Call != nil {
				s.Last.Call++
				t.Calls = append(t.Calls, Call{ID: s.Last.Call, Call: *p.Call})
			}
		}
		if len(t.Calls) == 0 {
			t.Attempt.Answer = &Answer{Text: model.Text(ev.Parts), Stop: ev.Stop}
		}
	})
}

func (s *State) modelCallEnded(t *Turn, spend Spend, e *Entry) {
	t.stepEnded(t.Attempt.Start, e)
	t.Attempt.Start, t.Attempt.Compacting, t.UpdatedAt = Start{}, 0, e.At
	t.Spend, s.Spend, s.Crashes = t.Spend.Add(spend), s.Spend.Add(spend), 0
}

func (o Responded) settle(d *decision) {
	t, _ := d.s.step(o.Start)
	if t == nil {
		return
	}
	if o.Stop == model.Refused {
		d.discard(t)
	}
	d.emit(&ModelEnded{Turn: t.ID, Parts: o.Parts, Stop: o.Stop, Prefix: o.Prefix, Spend: o.Spend})
	for i, c := range slices.Clone(t.Calls) {
		switch {
		case o.Stop == model.Truncated:
			d.endCall(t, c.ID, Result{IsError: true, Text: "Not run: your response reached the length limit, so the " +
				"arguments may be incomplete. Call the tool again with less input."})
		case i < len(o.Verdicts):
			d.learn(c.ID, o.Verdicts[i])
		}
	}
}

// ModelError is the outcome of a [CallModel] that failed.
type ModelError struct {
	Start   Key
	Failure Failure
	Spend   Spend
}

// ModelFailed closes a model call that gave no response.
type ModelFailed struct {
	Turn    int     `json:"turn"`
	Failure Failure `json:"failure"`
	Spend   Spend   `json:"spend,omitzero"`
}

func (ev *ModelFailed) apply(s *State, e *Entry) error {
	return s.change(ev.Turn, func(t *Turn) {
		s.modelCallEnded(t, ev.Spend, e)
		if ev.Failure.Code == model.ContextOverflow && t.Attempt.Overflows == 0 {
			t.Attempt.Overflows, t.Attempt.Compacted = 1, false
			return
		}
		if ev.Failure.Class().Disposition == ActiveBlocked {
			t.Unserved++
		}
		t.Attempt.Failures = append(t.Attempt.Failures, ev.Failure)
	})
}

func (o ModelError) settle(d *decision) {
	t, _ := d.s.step(o.Start)
	if t == nil {
		return
	}
	d.discard(t)
	d.emit(&ModelFailed{Turn: t.ID, Failure: o.Failure, Spend: o.Spend})
	switch o.Failure.Code { //nolint:exhaustive // Another model may get past any other failure.
	case model.Cancelled:
		d.fail(t, o.Failure)
	case CodeDailyLimit:
		d.block(t, o.Failure)
	}
}

// RetryScheduled starts the list of models again after a wait.
type RetryScheduled struct {
	Turn int  `json:"turn"`
	At   Time `json:"at"`
}

func (ev *RetryScheduled) apply(s *State, _ *Entry) error {
	return s.change(ev.Turn, func(t *Turn) {
		t.Attempt.Failures, t.Attempt.RetryAt = nil, ev.At
		t.Attempt.Retries++
		t.Delays++
	})
}

func (f *Failure) transient() bool {
	return f.Code == model.RateLimited || f.Code == model.ProviderUnavailable || f.Code == CodeSpendUnread
}

// hope ranks failures, so that a broken fallback cannot kill a turn that its first model could still finish.
func (f *Failure) hope() int {
	if f.transient() {
		return 3
	}
	return 2 - f.severity()
}

func (d *decision) allModelsFailed(t *Turn) {
	f := Failure{Code: model.UnknownModel, Detail: "the agent has no models"}
	if len(t.Attempt.Failures) > 0 {
		f = slices.MaxFunc(t.Attempt.Failures, func(a, b Failure) int { return a.hope() - b.hope() })
	}
	wait := time.Duration(f.RetryAfterMs) * time.Millisecond
	switch {
	case f.transient() && t.Attempt.Retries < maxRetries && wait <= maxRetryWait:
		if wait <= 0 {
			wait = d.jitter(backoff(t.Attempt.Retries + 1))
		}
		d.emit(&RetryScheduled{Turn: t.ID, At: d.Now.Add(wait)})
	case f.Class().Disposition == ActiveBlocked:
		d.block(t, f)
	default:
		d.fail(t, f)
	}
}

// jitter adds up to a quarter. It comes from a hash, which spreads conversations out and keeps the core pure.
func (d *decision) jitter(wait time.Duration) time.Duration {
	n, _ := strconv.ParseInt(Digest(d.ID, d.s.Last.Start)[:2], 16, 64)
	return wait + wait*time.Duration(n)/1024
}
