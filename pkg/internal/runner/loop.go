package runner

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/intake"
	"github.com/baton-agent/baton/pkg/internal/metrics"
	"github.com/baton-agent/baton/pkg/internal/wake"
)

// lookEvery is how often the head is read during a step. That is how a stop gets through.
const lookEvery = time.Second

// loop is what one decision leaves for the next.
type loop struct {
	*slice
	agent    Agent
	chosen   string
	effects  *effects
	spending spending
	outcomes []conversation.Outcome
	memo     *conversation.Memo
	lookAt   time.Time
	// stepped is set once a step has started.
	stepped bool
}

// work decides, logs and performs until nothing is left to do now, and then releases.
func (s *slice) work(ctx context.Context) (string, error) {
	l := &loop{slice: s, effects: newEffects(), lookAt: time.Now().Add(lookEvery)}
	l.choose()
	defer func() {
		l.effects.cancel(func(conversation.Key) bool { return true })
		l.spending.await(ctx)
		l.agent.Close()
	}()
	if l.mayAbandon() {
		if err := l.abandon(ctx); err != nil {
			return "", err
		}
	}
	for ctx.Err() == nil {
		in, err := l.gather(ctx)
		if err != nil {
			return "", err
		}
		plan, fault := conversation.Decide(&s.journal.State, in)
		if fault != nil {
			return "", fault
		}
		if logged, err := l.commit(ctx, plan); err != nil {
			return "", err
		} else if !logged {
			continue
		}
		due := plan.Due != 0 && plan.Due <= in.Now
		switch {
		case l.effects.busy():
			l.wait(ctx, plan.Due.Sub(in.Now))
		case len(plan.Events) > 0: // Only a plan that changes nothing has seen every timer.
		case s.mailbox.unreadable != nil:
			return "", s.mailbox.unreadable
		case !due || in.Closing || plan.HandOver:
			if released, err := l.release(ctx, plan.Due); err != nil || released && !due {
				return "released", err
			} else if released {
				return "handed over", nil
			}
		}
	}
	return "", context.Cause(ctx)
}

func (l *loop) gather(ctx context.Context) (conversation.Input, error) {
	var cut time.Duration
	if passed(l.clock.cut) {
		cut = l.clock.timeout
	}
	fresh := l.effects.take(cut)
	l.outcomes = append(l.outcomes, fresh...)
	// What was said during a step must be read before the next step starts, and before an answer is posted.
	if cut == 0 && (passed(l.lookAt) || slices.ContainsFunc(fresh, endsStep)) {
		if err := l.look(ctx); err != nil {
			return conversation.Input{}, err
		}
	}
	l.choose()
	rules := l.agent.Rules(ctx)
	if l.memo == nil {
		l.memo = new(l.journal.State.Memo(rules))
	}
	in := conversation.Input{
		ID: l.id, Epoch: l.journal.epoch, Rules: rules, Now: l.now(), Mail: l.mailbox.mail, Outcomes: l.outcomes, Memo: *l.memo,
		Closing: passed(l.clock.soft), Closed: passed(l.clock.cut) || l.mailbox.unreadable != nil,
		Spent: l.spending.totals(),
	}
	if l.stepped {
		in.TimeLeft, in.SliceLength = time.Until(l.clock.cut), l.clock.cut.Sub(l.clock.began)
	}
	return in, nil
}

// choose opens the conversation's agent. Until the log names one, the mail that will open the conversation may.
func (l *loop) choose() {
	name := l.journal.State.Agent
	for _, m := range l.mailbox.mail {
		name = cmp.Or(name, m.Agent)
	}
	if l.agent != nil && (l.journal.State.Agent != "" || name == l.chosen) {
		return
	}
	if l.agent != nil {
		l.agent.Close()
	}
	l.agent, l.chosen = l.Open(l.id, name), name
}

func endsStep(o conversation.Outcome) bool {
	switch o.(type) {
	case conversation.Responded, conversation.ToolReturned:
		return true
	}
	return false
}

// look reads the mailbox if mail has moved. A failure only delays that mail, since the release would meet it.
func (l *loop) look(ctx context.Context) error {
	l.lookAt = time.Now().Add(lookEvery)
	head, err := l.lease.head(ctx)
	switch {
	case err == nil && head.Holder != l.lease.holder:
		return errReplaced
	case err == nil && head.Mail != l.mailbox.seen:
		err = within(ctx, tryLimit, func(ctx context.Context) error { return l.mailbox.read(ctx, head.Mail, &l.journal.State) })
	}
	if err != nil {
		l.log.Warn("could not look for mail", "error", err)
	}
	return nil
}

// commit logs a plan's events, and only then performs its effects. It reports false if the plan is out of date.
func (l *loop) commit(ctx context.Context, plan conversation.Actions) (bool, error) {
	s, before := &l.journal.State, l.journal.Bytes
	if len(plan.Events) > 0 {
		if won, err := l.journal.append(ctx, plan.Events...); err != nil || !won {
			return false, err
		}
	}
	l.lease.note(l.journal.hints(), len(plan.Events) > 0 && len(l.outcomes) > 0)
	l.outcomes, l.memo = nil, &plan.Memo
	l.effects.cancel(func(k conversation.Key) bool { return !s.Wants(k) })
	l.spending.prune(s.Wants)
	l.perform(ctx, plan.Effects)

	if len(plan.Events) == 0 || passed(l.clock.cut) {
		return true, nil
	}
	if checkpoint := s.Checkpoint(before, l.journal.Bytes, l.mailbox.mail, l.now()); checkpoint != nil {
		won, err := l.journal.append(ctx, checkpoint.Events()...)
		l.lease.note(l.journal.hints(), false)
		return won, err
	}
	return true, nil
}

func (l *loop) perform(ctx context.Context, effects []conversation.Effect) {
	elapsed := time.Since(l.clock.began)
	whole := elapsed < l.clock.timeout/20 || !l.stepped && elapsed < l.clock.timeout/2
	for _, e := range effects {
		_, reads := e.(intake.Read)
		l.stepped = l.stepped || e.Key() > 0 && !reads
		agent, at := l.agent, Place{Seq: l.journal.Seq, Checkpoint: l.journal.Checkpoint, Live: l.lease.live, Log: l.log}
		l.effects.start(ctx, e.Key(), whole, func(ctx context.Context, number int, report func(conversation.Outcome)) conversation.Outcome {
			at.Number, at.Report = number, report
			if at.Live(ctx) != nil {
				return nil // Dropped, since ctx has ended.
			}
			at.Spent = func(total conversation.Spend) { l.spending.note(e.Key(), total) }
			defer l.spending.returned(e.Key())
			return agent.Perform(ctx, e, at)
		})
	}
}

// wait returns when there may be something to decide. untilDue is not positive if the plan has no timer ahead.
func (l *loop) wait(ctx context.Context, untilDue time.Duration) {
	d := min(time.Until(l.lookAt), time.Until(l.clock.cut))
	if untilDue > 0 {
		d = min(d, untilDue)
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-l.effects.arrived:
	case <-timer.C:
	case <-ctx.Done():
	}
}

// release reports false if mail came first, which has then been read.
func (l *loop) release(ctx context.Context, due conversation.Time) (bool, error) {
	s := &l.journal.State
	if !passed(l.clock.cut) {
		tidy, cancel := context.WithTimeout(ctx, time.Second)
		l.mailbox.discard(tidy, s)
		cancel()
	}
	moved, err := l.lease.release(ctx, l.mailbox.seen, due)
	if err != nil {
		return false, err
	}
	if moved != 0 {
		return false, persist(ctx, func(ctx context.Context) error { return l.mailbox.read(ctx, moved, s) })
	}
	if due == 0 || due.Sub(l.now()) >= wake.Horizon || l.spare(due) {
		return true, nil
	}
	err = within(ctx, tryLimit, func(ctx context.Context) error { return l.Platform.Waker().Send(ctx, wake.Request{ID: l.id, At: due}) })
	if err != nil { // The slice then counts as failed, so that its own wake comes back in place of this one.
		l.Platform.Metrics.Count(metrics.FailedWakes, 1)
	}
	return true, err
}

// spareMargin is how far ahead a timer must be for a wake that comes now not to be the one meant for it.
const spareMargin = 2 * time.Second

// spare reports whether the last holder released with the same timer, and so has sent its wake. Were a spare wake
// passed on, each heartbeat would add one to those that follow a conversation from retry to retry.
func (l *loop) spare(due conversation.Time) bool {
	return l.lease.wake.Deliveries <= 1 && l.found.Holder == "" && l.found.Due == due &&
		due.Sub(l.journal.At) < wake.Horizon && due.Sub(l.now()) > spareMargin
}
