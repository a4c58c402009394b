package runner

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/intake"
	"github.com/baton-agent/baton/pkg/internal/metrics"
	"github.com/baton-agent/baton/pkg/internal/wake"
)

// pollEvery is how often the head is read during a step. That is how a stop gets through.
const pollEvery = time.Second

// loop holds what a slice carries from one decision to the next.
type loop struct {
	*slice
	agent Agent
	// agentName and surface are what agent was opened with.
	agentName string
	surface   ident.Kind
	effects   *effects
	spending  spending
	outcomes  []conversation.Outcome
	memo      *conversation.Memo
	pollAt    time.Time
	// stepped is set once a step has started.
	stepped bool
}

// work decides, logs and performs until nothing is left to do now, and then releases.
func (s *slice) work(ctx context.Context) (string, error) {
	l := &loop{slice: s, effects: newEffects(), pollAt: time.Now().Add(pollEvery)}
	if err := l.openAgent(); err != nil {
		return "", err
	}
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
		actions, fault := conversation.Decide(&s.journal.State, in)
		if fault != nil {
			return "", fault
		}
		logged, err := l.commit(ctx, actions)
		if err != nil {
			return "", err
		}
		if !logged {
			continue
		}
		dueNow := actions.Due != 0 && actions.Due <= in.Now
		switch {
		case l.effects.busy():
			l.wait(ctx, actions.Due.Sub(in.Now))
			continue
		case len(actions.Events) > 0:
			continue // The events may have set a timer, which only the next decision reports.
		case s.mailbox.unreadable != nil:
			return "", s.mailbox.unreadable
		case dueNow && !in.Closing && !actions.HandOver:
			continue
		}
		released, err := l.release(ctx, actions.Due)
		switch {
		case err != nil:
			return "", err
		case released && dueNow:
			return "handed over", nil
		case released:
			return "released", nil
		}
	}
	return "", context.Cause(ctx)
}

// gather collects the input of the next decision.
func (l *loop) gather(ctx context.Context) (conversation.Input, error) {
	var cut time.Duration
	if passed(l.clock.cut) {
		cut = l.clock.timeout
	}
	fresh := l.effects.take(cut)
	l.outcomes = append(l.outcomes, fresh...)
	// What was said during a step must be read before the next step starts, and before an answer is posted.
	timeToPoll := passed(l.pollAt) || slices.ContainsFunc(fresh, endsStep)
	if timeToPoll && cut == 0 {
		if err := l.pollMail(ctx); err != nil {
			return conversation.Input{}, err
		}
	}
	if err := l.openAgent(); err != nil {
		return conversation.Input{}, err
	}
	rules := l.agent.Rules(ctx)
	if l.memo == nil {
		l.memo = new(l.journal.State.Memo(rules))
	}
	in := conversation.Input{
		ID: l.id, Epoch: l.journal.epoch, Rules: rules, Now: l.now(),
		Mail: l.mailbox.mail, Outcomes: l.outcomes, Memo: *l.memo,
		Closing: passed(l.clock.closing), Closed: passed(l.clock.cut) || l.mailbox.unreadable != nil,
		Spent: l.spending.totals(),
	}
	if l.stepped {
		in.TimeLeft = time.Until(l.clock.cut)
		in.SliceLength = l.clock.cut.Sub(l.clock.began)
	}
	return in, nil
}

// openAgent opens the conversation's agent. Until the log names one, the first mail that names one decides.
func (l *loop) openAgent() error {
	name := l.journal.State.Agent
	for _, m := range l.mailbox.mail {
		name = cmp.Or(name, m.Agent)
	}
	kind := cmp.Or(surfaceOf(l.id, &l.journal.State, l.mailbox.mail), l.surface, ident.Format1Surface)
	sameAgent := l.journal.State.Agent != "" || name == l.agentName
	if l.agent != nil && sameAgent && kind == l.surface {
		return nil
	}
	agent, err := l.Open(l.id, name, kind)
	if err != nil {
		return err
	}
	if l.agent != nil {
		l.agent.Close()
	}
	l.agent = agent
	l.agentName = name
	l.surface = kind
	return nil
}

func endsStep(o conversation.Outcome) bool {
	switch o.(type) {
	case conversation.Responded, conversation.ToolReturned:
		return true
	}
	return false
}

// pollMail reads the mailbox if new mail has come. A failure only delays that mail, since the release checks again.
func (l *loop) pollMail(ctx context.Context) error {
	l.pollAt = time.Now().Add(pollEvery)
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

// commit logs the events, and only then performs the effects. It reports false if the log has changed since the
// actions were decided.
func (l *loop) commit(ctx context.Context, actions conversation.Actions) (bool, error) {
	s := &l.journal.State
	bytesBefore := l.journal.Bytes
	if len(actions.Events) > 0 {
		if won, err := l.journal.append(ctx, actions.Events...); err != nil || !won {
			return false, err
		}
	}
	loggedOutcome := len(actions.Events) > 0 && len(l.outcomes) > 0
	l.lease.note(l.journal.hints(), loggedOutcome)
	l.outcomes = nil
	l.memo = &actions.Memo
	l.effects.cancel(func(k conversation.Key) bool { return !s.Wants(k) })
	l.spending.prune(s.Wants)
	l.perform(ctx, actions.Effects)

	if len(actions.Events) == 0 || passed(l.clock.cut) {
		return true, nil
	}
	if checkpoint := s.Checkpoint(bytesBefore, l.journal.Bytes, l.mailbox.mail, l.now()); checkpoint != nil {
		won, err := l.journal.append(ctx, checkpoint.Events()...)
		l.lease.note(l.journal.hints(), false)
		return won, err
	}
	return true, nil
}

func (l *loop) perform(ctx context.Context, effects []conversation.Effect) {
	elapsed := time.Since(l.clock.began)
	justBegun := elapsed < l.clock.timeout/20
	firstStepInTime := !l.stepped && elapsed < l.clock.timeout/2
	for _, e := range effects {
		if isStep(e) {
			l.stepped = true
		}
		l.effects.start(ctx, e.Key(), justBegun || firstStepInTime, l.task(e))
	}
}

// isStep reports whether an effect is real work: one whose start is logged, other than reading a thread.
func isStep(e conversation.Effect) bool {
	_, reads := e.(intake.Read)
	return e.Key() > 0 && !reads
}

// task binds an effect to the present agent and log, since the loop goes on while it runs.
func (l *loop) task(e conversation.Effect) task {
	agent := l.agent
	scope := Scope{Seq: l.journal.Seq, Checkpoint: l.journal.Checkpoint, Live: l.lease.live, Log: l.log}
	scope.Spent = func(total conversation.Spend) { l.spending.note(e.Key(), total) }
	return func(ctx context.Context, number int, report func(conversation.Outcome)) conversation.Outcome {
		scope.Number = number
		scope.Report = report
		if scope.Live(ctx) != nil {
			return nil // The effect was cancelled, so its outcome is dropped.
		}
		defer l.spending.returned(e.Key())
		return agent.Perform(ctx, e, scope)
	}
}

// wait returns when there may be something to decide. untilDue is not positive if no timer lies ahead.
func (l *loop) wait(ctx context.Context, untilDue time.Duration) {
	d := min(time.Until(l.pollAt), time.Until(l.clock.cut))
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
	dueSoon := due != 0 && due.Sub(l.now()) < wake.Horizon // The heartbeat sees to later timers.
	if !dueSoon || l.wakeAlreadySent(due) {
		return true, nil
	}
	err = within(ctx, tryLimit, func(ctx context.Context) error {
		return l.Platform.Waker().Send(ctx, wake.Request{ID: l.id, At: due})
	})
	if err != nil { // The slice then counts as failed, so that its own wake comes back in place of this one.
		l.Platform.Metrics.Count(metrics.FailedWakes, 1)
	}
	return true, err
}

// earlyMargin is how long before its timer a wake may arrive and still be the one that was sent for that timer.
const earlyMargin = 2 * time.Second

// wakeAlreadySent reports whether the last holder sent a wake for the same timer, which is still in the queue.
//
// The heartbeat also wakes whatever is due soon. If each of those wakes sent a new one, a conversation that keeps
// retrying would gain one more wake every minute, without end.
func (l *loop) wakeAlreadySent(due conversation.Time) bool {
	releasedWithSameTimer := l.found.Holder == "" && l.found.Due == due
	wasDueSoonThen := due.Sub(l.journal.At) < wake.Horizon
	mayHaveFailedToSend := l.lease.wake.Deliveries > 1
	mayBeThatWake := due.Sub(l.now()) <= earlyMargin
	return releasedWithSameTimer && wasDueSoonThen && !mayHaveFailedToSend && !mayBeThatWake
}
