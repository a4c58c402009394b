// This file is part of stored format 1. The fold reads it, so a change here would change what old logs mean.

package schedule

import (
	"strings"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation/codec"
)

const (
	keptRuns = 20
	// alertMemory is how long a check-in keeps from saying the same again.
	alertMemory = 24 * time.Hour

	// AllClear is the answer with which a run says that nothing needs attention.
	AllClear = "HEARTBEAT_OK"

	checkInRequest = "Go through this checklist. Report only what needs attention. If nothing does, answer " +
		AllClear + ".\n\n"
)

// failureBackoff is the least time to the next run, by the number of failures in a row.
var failureBackoff = []time.Duration{30 * time.Second, time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour}

// request is what each run is asked.
func (def *Definition) request() string {
	if def.CheckIn {
		return strings.TrimSpace(def.Prompt + "\n\n" + checkInRequest + def.Checklist)
	}
	return def.Prompt
}

// UnmarshalText refuses a name from a newer release.
func (a *Action) UnmarshalText(text []byte) error {
	return codec.OneOf(a, text, "order for a schedule", Create, Pause, Resume, RunNow, Delete)
}

// UnmarshalText refuses a name from a newer release.
func (r *RunResult) UnmarshalText(text []byte) error {
	return codec.OneOf(r, text, "result of a run", RunReported, RunQuiet, RunSkipped, RunExpired, RunFailed)
}
