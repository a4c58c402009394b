package ops

import (
	"fmt"
	"slices"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/job"
)

// jobsWhy explains the jobs that are failing or were given up. Each of its sentences starts with a space.
func jobsWhy(s *conversation.State) (why string) {
	if s.Erasing && s.EraseAt != 0 {
		why += " Its past could not be erased yet, and new mail waits for that. The next try is at " + stamp(s.EraseAt) + "."
	}
	if s.AuditBackoff.Failing() {
		why += backoffWords(fmt.Sprintf("audit records (%d)", len(s.Audit)), job.ToAudit, s.AuditBackoff)
	}
	failing := slices.DeleteFunc(slices.Clone(s.Jobs.Queue), func(e job.Job) bool { return !e.Backoff.Failing() })
	if len(failing) > 0 {
		why += backoffWords(failing[0].What(), failing[0].Destination(), failing[0].Backoff)
	}
	if len(failing) > 1 {
		why += fmt.Sprintf(" Other destinations that are failing: %d.", len(failing)-1)
	}
	for i, lost := range s.GivenUp {
		// Forgetting erases the timeline, so nothing else would name a sub-agent that was not forgotten.
		if i == len(s.GivenUp)-1 || lost.Forgets() {
			why += fmt.Sprintf(" At %s it gave up %s.", stamp(lost.At), givenUpWords(lost))
		}
	}
	return why
}

func backoffWords(what, to string, b job.Backoff) string {
	return fmt.Sprintf(" Since %s it has failed to send %s to %s: %s. The next try is at %s.",
		stamp(b.Since), what, to, b.Reason, stamp(b.At))
}

func givenUpWords(lost job.GivenUp) string {
	what := lost.What
	if lost.To == job.ToAudit {
		what += fmt.Sprintf(" (%d)", lost.Count)
	}
	return fmt.Sprintf("sending %s to %s: %s", what, lost.To, lost.Reason)
}
