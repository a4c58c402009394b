package effect

import (
	"context"
	"fmt"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/wait"
	"github.com/baton-agent/baton/pkg/internal/runner"
	"github.com/baton-agent/baton/pkg/model"
)

func (a *agent) vet(ctx context.Context, e conversation.Vet) conversation.Outcome {
	verdicts := conversation.Vetted{}
	for _, c := range e.Calls {
		if c.Result != nil {
			continue
		}
		v := a.tools.Vet(ctx, e.Actor, c.Call)
		present := wait.ApproversFor(v.Approval, e.Actor)
		if c.ApprovedBy != "" && !c.ByOperator && present != nil {
			// A group that cannot be listed has nobody in it, so the call gets a new card.
			v.ApproverGroups, _ = a.groupsOf(ctx, c.ApprovedBy, present.IDs)
		}
		verdicts[c.ID] = v
	}
	return verdicts
}

func (a *agent) runTool(ctx context.Context, e conversation.RunTool, at runner.Place) conversation.Outcome {
	out := a.tools.Run(ctx, e)
	store := func(files []model.File) (kept []model.File) {
		for _, f := range files {
			if stored, err := a.storeFile(ctx, f, at); err != nil {
				out.Result.Text += fmt.Sprintf("\n[The file %q could not be stored, and is lost.]", f.Name)
			} else {
				kept = append(kept, stored)
			}
		}
		return kept
	}
	if e.Actor.Via == ident.ViaAPI && len(out.Attach) > 0 {
		out.Result.Text += "\n[This conversation has no thread, so nothing was attached after all.]"
		out.Attach = nil
	}
	out.Result.Files = store(out.Result.Files)
	out.Attach = store(out.Attach)
	return out
}
