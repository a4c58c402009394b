package provider

import (
	"slices"

	"github.com/baton-agent/baton/pkg/model"
)

// freshStart marks a response that was written without the earlier reasoning, because the service refused that
// reasoning. A new API key can cause this, since reasoning is bound to an account. The mark is stored as the Opaque of
// the response's first part, and tells any later worker to leave the same reasoning out. It is never sent.
const freshStart = "fresh_start"

// lastFreshStart returns the index of the newest message with the mark, or 0.
func lastFreshStart(messages []model.Message) int {
	for i, m := range slices.Backward(messages) {
		if slices.ContainsFunc(m.Parts, isFreshStart) {
			return i
		}
	}
	return 0
}

func isFreshStart(p model.Part) bool { return p.Reasoning != nil && p.Reasoning.Opaque == freshStart }

// dropReasoning reports whether there was any. After [fit], no message consists of reasoning alone.
func dropReasoning(messages []model.Message) (dropped bool) {
	for i, m := range messages {
		messages[i].Parts = slices.DeleteFunc(m.Parts, func(p model.Part) bool { return p.Reasoning != nil })
		dropped = dropped || len(messages[i].Parts) < len(m.Parts)
	}
	return dropped
}
