package conversation

import (
	"fmt"
	"strings"

	"github.com/baton-agent/baton/pkg/internal/text/clip"
)

func (st *PlanStage) words() string {
	switch st.State {
	case "", PlanCleared:
		return string(PlanPending)
	case PlanGated:
		return "waiting for approval"
	case PlanBlocked:
		return "blocked by " + st.BlockedBy
	case PlanBroken:
		return fmt.Sprintf("failed (%s)", st.Failure.Code)
	default:
		return string(st.State)
	}
}

// account is the plan's outcome, for the model.
func (w *Wait) account() string {
	var b strings.Builder
	for _, st := range w.Stages {
		fmt.Fprintf(&b, "Stage %q: %s\n%s\n\n", st.ID, st.words(), clip.End(st.Result, maxReport/len(w.Stages)))
	}
	return strings.TrimSpace(b.String())
}

var stageMarks = map[PlanState]string{PlanDone: "✓", PlanRunning: "▶", PlanBroken: "✗", PlanSkipped: "–"}

func (w *Wait) planCard() Post {
	p := Post{Text: "*Plan* for " + w.Actor.mention()}
	for _, st := range w.Stages {
		mark, ok := stageMarks[st.State]
		if !ok {
			mark = "○"
		}
		p.Literal += fmt.Sprintf("%s %s: %s\n", mark, st.ID, st.words())
	}
	if p.Literal = strings.TrimSpace(p.Literal); w.End != nil {
		p.Footer = w.verdict("Finished")
	}
	return p
}
