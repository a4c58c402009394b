package runner

import (
	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/failure"
	"github.com/baton-agent/baton/pkg/internal/conversation/intake"
	"github.com/baton-agent/baton/pkg/internal/conversation/job"
	"github.com/baton-agent/baton/pkg/internal/conversation/outbox"
	"github.com/baton-agent/baton/pkg/internal/conversation/schedule"
	"github.com/baton-agent/baton/pkg/internal/metrics"
)

var endingMetrics = map[conversation.Ending]metrics.Name{
	conversation.Answered:      metrics.TurnsAnswered,
	conversation.Failed:        metrics.TurnsFailed,
	conversation.Undeliverable: metrics.TurnsUndeliverable,
}

// observe reports an entry that was logged. It writes ids and names, and nothing that anyone said.
func (j *journal) observe(seq int64, events []conversation.Event) {
	count := func(name metrics.Name) { j.p.Metrics.Count(name, 1) }
	names := make([]string, len(events))
	attrs := []any{"seq", seq, "events", names}
	if t := j.State.CurrentOrNewest(); t != nil {
		attrs = append(attrs, "turn", t.ID)
	}
	tool := ""
	for i, ev := range events {
		names[i] = conversation.Name(ev)
		switch ev := ev.(type) {
		case *conversation.ToolStarted:
			tool = j.State.ToolName(ev.Turn, ev.Call)
		case *conversation.ToolEnded:
			if ev.Result.Unknown {
				count(metrics.UnknownOutcomes)
			}
		case *conversation.RetryScheduled:
			count(metrics.ModelFailures)
		case *conversation.TurnBlocked:
			count(metrics.TurnsBlocked)
			j.observeFailure("turn blocked", ev.Turn, &ev.Failure)
		case *conversation.TurnEnded:
			if name, ok := endingMetrics[ev.Ending]; ok {
				count(name)
			}
			j.observeFailure("turn failed", ev.Turn, ev.Failure)
		case *intake.Routed:
			if ev.Reason != "" {
				j.log.Info("not answered", "mail", ev.Mail, "reason", ev.Reason)
			}
		case *schedule.RunEnded:
			if ev.Result == schedule.RunFailed {
				count(metrics.ScheduleFailures)
				j.log.Error("scheduled run failed", "run", ev.Run, "reason", ev.Reason)
			}
		case *job.Ended:
			j.observeJobs(ev)
		case *conversation.Erased:
			if ev.Tries > 1 { // The second try comes five minutes after the first.
				count(metrics.JobsFailing)
			}
		case *outbox.Swept:
			j.p.Metrics.Count(metrics.DuplicatesRemoved, ev.Removed)
		}
	}
	if tool != "" {
		attrs = append(attrs, "tool", tool)
	}
	j.log.Info("logged", attrs...)
}

// lastingTries is how many failures in a row take about five minutes, which is more than a passing fault.
const lastingTries = 10

func (j *journal) observeJobs(ev *job.Ended) {
	for _, delay := range ev.Delayed {
		if delay.Tries >= lastingTries {
			j.p.Metrics.Count(metrics.JobsFailing, 1)
		}
	}
	if lost := ev.GivenUp; lost != nil {
		j.p.Metrics.Count(metrics.JobsGivenUp, lost.Count)
		j.log.Error("a job was given up", "to", lost.To, "what", lost.What, "count", lost.Count, "reason", lost.Reason)
	}
}

// observeFailure leaves the detail in the conversation's log, since a provider's error may quote a message.
func (j *journal) observeFailure(msg string, turn int, f *conversation.Failure) {
	if f == nil {
		return
	}
	if f.Model != "" {
		j.p.Metrics.Count(metrics.ModelFailures, 1)
	}
	if f.Code == failure.BlockedTooLong || f.Code == failure.TooManyBlocked {
		j.p.Metrics.Count(metrics.BlockedTurnsGivenUp, 1)
	}
	j.log.Warn(msg, "turn", turn, "code", f.Code, "ref", f.Ref, "model", f.Model)
}
