package effect

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/job"
	"github.com/baton-agent/baton/pkg/internal/runner"
	"github.com/baton-agent/baton/pkg/internal/state/ledger"
	"github.com/baton-agent/baton/pkg/internal/text/clip"
)

// errandLimit ends one try. A line starts no errand after that long either, so all end well within a slice.
const errandLimit = 10 * time.Second

func (a *agent) runErrands(ctx context.Context, e job.Run, at runner.Place) conversation.Outcome {
	out := job.Ran{Failed: map[int]string{}}
	var mu sync.Mutex
	var all sync.WaitGroup
	began := time.Now()
	for _, line := range e.ByDestination {
		all.Go(func() {
			for _, errand := range line {
				failure := a.tryErrand(ctx, errand.Destination(), at, func(ctx context.Context) error { return a.runErrand(ctx, errand, at) })
				mu.Lock()
				if failure == "" {
					out.Done = append(out.Done, errand.ID)
				} else {
					out.Failed[errand.ID] = failure
				}
				mu.Unlock()
				if failure != "" || time.Since(began) >= errandLimit {
					return
				}
			}
		})
	}
	if len(e.Audit) > 0 {
		keep := time.Duration(a.Config.Audit.RetentionDays) * day
		out.Record = e.Audit[len(e.Audit)-1].N
		out.AuditFailure = a.tryErrand(ctx, job.ToAudit, at, func(ctx context.Context) error {
			return ledger.WriteAudit(ctx, a.Platform.Store, a.id, e.Audit, keep)
		})
	}
	all.Wait()
	return out
}

// maxErrandFailure is how many bytes of an error are logged with each try.
const maxErrandFailure = 300

// tryErrand returns why f failed, or "".
func (a *agent) tryErrand(ctx context.Context, to string, at runner.Place, f func(context.Context) error) string {
	ctx, cancel := context.WithTimeout(ctx, errandLimit)
	defer cancel()
	err := at.Live(ctx)
	if err == nil {
		err = f(ctx)
	}
	if err == nil {
		return ""
	}
	at.Log.Warn("a job failed", "to", to, "error", err)
	return cmp.Or(clip.Middle(a.Platform.Secrets.Redact(err.Error()), maxErrandFailure), "it failed")
}

func (a *agent) runErrand(ctx context.Context, e job.Job, at runner.Place) error {
	switch {
	case e.Send != nil:
		return a.Platform.Deliver(ctx, e.Send.To, e.Send.Mail)
	case e.Listing != nil:
		return ledger.List(ctx, a.Platform.Store, *e.Listing)
	case e.Home != nil:
		return a.host(ctx, *e.Home, at)
	}
	return nil
}
