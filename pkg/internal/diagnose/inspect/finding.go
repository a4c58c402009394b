package inspect

import (
	"context"
	"fmt"
	"slices"
	"sync"
)

// The statuses of a finding.
const (
	OK      = "ok"
	Warning = "warning"
	Failed  = "failed"
)

// Finding is the outcome of one check. Any that is not OK has a fix.
type Finding struct {
	Check  string `json:"check"`
	Status string `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

// Pass returns a finding that needs nothing done.
func Pass(check, format string, args ...any) Finding {
	return Finding{Check: check, Status: OK, Detail: fmt.Sprintf(format, args...)}
}

// Warn returns a finding that does not keep the agent from answering.
func Warn(check, detail, fix string) Finding { return Finding{check, Warning, detail, fix} }

// Fail returns a finding that must be fixed.
func Fail(check, detail, fix string) Finding { return Finding{check, Failed, detail, fix} }

// Check looks at one thing, and returns soon after ctx ends.
type Check func(ctx context.Context) []Finding

// Gather runs checks side by side, so that a slow one starves no other. The findings keep the checks' order.
func Gather(ctx context.Context, checks ...Check) []Finding {
	found := make([][]Finding, len(checks))
	var running sync.WaitGroup
	for i, check := range checks {
		running.Go(func() { found[i] = check(ctx) })
	}
	running.Wait()
	return slices.Concat(found...)
}
