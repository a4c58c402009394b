package e2e

import (
	"fmt"
	"strings"
	"testing"
)

func TestScheduleToolTakesEachPrintedID(t *testing.T) {
	each(t, map[string]string{
		"as a tool prints it":      "%s",
		"with its backticks":       "`%s`",
		"as the command prints it": "schedule:%s",
	}, func(t *testing.T, form string) {
		run(t, setup{model: clerk(clock)}, func(r *rig) {
			th, _ := r.schedule(`"every": "6h"`)
			id := fmt.Sprintf(form, strings.TrimPrefix(string(r.schedules()[0].ID), "schedule:"))
			contains(t, th.do(asker, fmt.Sprintf(`schedule_update {"id": %q, "action": "pause"}`, id)), "Done.")
			equal(t, "paused", r.schedules()[0].Paused, true)
		})
	})
}
