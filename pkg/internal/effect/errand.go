package effect

import (
	"context"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/ledger"
	"github.com/baton-agent/baton/pkg/internal/slice"
)

const errandLimit = 10 * time.Second

func (a *agent) runErrands(ctx context.Context, e conversation.RunErrands, at slice.Place) conversation.Outcome {
	out := &conversation.ErrandsDone{}
	try := func(f func(context.Context) error) bool {
		ctx, cancel := context.WithTimeout(ctx, errandLimit)
		defer cancel()
		err := at.Live(ctx)
		if err == nil {
			err = f(ctx)
		}
		if out.Failed = err != nil; out.Failed {
			at.Log.Warn("an errand failed, and will be tried again", "error", err)
		}
		return !out.Failed
	}
	for _, errand := range e.Errands {
		if !try(func(ctx context.Context) error { return a.runErrand(ctx, errand, at) }) {
			return out
		}
		out.Errand = errand.ID
	}
	keep := time.Duration(a.Config.Audit.RetentionDays) * day
	if len(e.Audit) > 0 && try(func(ctx context.Context) error { return ledger.WriteAudit(ctx, a.Platform.Store, a.id, e.Audit, keep) }) {
		out.Record = e.Audit[len(e.Audit)-1].N
	}
	return out
}

func (a *agent) runErrand(ctx context.Context, e conversation.Errand, at slice.Place) error {
	switch {
	case e.Letter != nil:
		return a.Platform.Deliver(ctx, e.Letter.To, e.Letter.Mail)
	case e.Listing != nil:
		return ledger.List(ctx, a.Platform.Store, *e.Listing)
	case e.Visit != nil:
		return a.host(ctx, *e.Visit, at)
	}
	return nil
}
