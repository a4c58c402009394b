package effect

import (
	"context"
	"fmt"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/slice"
	"github.com/baton-agent/baton/pkg/model"
)

func (a *agent) vet(ctx context.Context, e conversation.Vet) conversation.Outcome {
	verdicts := conversation.Vetted{}
	for _, c := range e.Calls {
		if c.Result == nil {
			verdicts[c.ID] = a.tools.Vet(ctx, e.Actor, c.Call)
		}
	}
	return verdicts
}

func (a *agent) runTool(ctx context.Context, e conversation.RunTool, at slice.Place) conversation.Outcome {
	out := a.tools.Run(ctx, e)
	var kept []model.File
	for _, f := range out.Result.Files {
		if stored, err := a.storeFile(ctx, f, at); err != nil {
			out.Result.Text += fmt.Sprintf("\n[The file %q could not be stored.]", f.Name)
		} else {
			kept = append(kept, stored)
		}
	}
	out.Result.Files = kept
	return out
}
