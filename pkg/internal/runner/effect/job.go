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

const (
	// jobLimit ends one try at a write. No job is started after that long either, so all end within a slice.
	jobLimit = 10 * time.Second
	// maxJobFailure is how many bytes of an error are logged with each try.
	maxJobFailure = 300
)

func (a *agent) runJobs(ctx context.Context, e job.Run, at runner.Place) conversation.Outcome {
	out := job.Ran{Failed: map[int]string{}}
	var mu sync.Mutex
	var all sync.WaitGroup
	began := time.Now()
	for _, jobs := range e.ByDestination {
		all.Go(func() {
			for _, j := range jobs {
				failure := a.tryJob(ctx, j.Destination(), limitOf(ctx, j), at, func(ctx context.Context) error {
					return a.runJob(ctx, j, at)
				})
				mu.Lock()
				if failure == "" {
					out.Done = append(out.Done, j.ID)
				} else {
					out.Failed[j.ID] = failure
				}
				mu.Unlock()
				if failure != "" || time.Since(began) >= jobLimit {
					return
				}
			}
		})
	}
	if len(e.Audit) > 0 {
		keep := time.Duration(a.Config.Audit.RetentionDays) * day
		out.Record = e.Audit[len(e.Audit)-1].N
		out.AuditFailure = a.tryJob(ctx, job.ToAudit, jobLimit, at, func(ctx context.Context) error {
			return ledger.WriteAudit(ctx, a.Platform.Store, a.id, e.Audit, keep)
		})
	}
	all.Wait()
	return out
}

// limitOf gives a home request longer than other jobs, since showing the page takes several calls to a surface.
func limitOf(ctx context.Context, j job.Job) time.Duration {
	if j.Home != nil {
		return mostOfSlice(ctx, jobLimit)
	}
	return jobLimit
}

// tryJob returns why f failed, or "".
func (a *agent) tryJob(
	ctx context.Context, to string, limit time.Duration, at runner.Place, f func(context.Context) error,
) string {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := at.Live(ctx)
	if err == nil {
		err = f(ctx)
	}
	if err == nil {
		return ""
	}
	at.Log.Warn("a job failed", "to", to, "error", err)
	return cmp.Or(clip.Middle(a.Platform.Secrets.Redact(err.Error()), maxJobFailure), "it failed")
}

func (a *agent) runJob(ctx context.Context, j job.Job, at runner.Place) error {
	switch {
	case j.Send != nil:
		return a.Platform.Deliver(ctx, j.Send.To, j.Send.Mail)
	case j.Listing != nil:
		return ledger.List(ctx, a.Platform.Store, *j.Listing)
	case j.Home != nil:
		return a.serveHome(ctx, *j.Home, j.Backoff.Tries, at)
	}
	return nil
}
