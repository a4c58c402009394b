package provider

import (
	"slices"

	"github.com/baton-agent/baton/pkg/model"
)

// freshStart is the Opaque that opens a response which was written without the reasoning before it, because the
// service refused that. Reasoning is bound to an account, so a new key is enough. The mark is stored with the
// response, which tells any later worker to leave the same blocks out. It is never sent.
const freshStart = "fresh_start"

// lastFreshStart returns the index of the newest message with the mark, or 0.
func lastFreshStart(messages []model.Message) int {
	for i, m := range slices.Backward(messages) {
		if slices.ContainsFunc(m.Parts, func(p model.Part) bool { return p.Reasoning != nil && p.Reasoning.Opaque == freshStart }) {
			return i
		}
	}
	return 0
}

// dropReasoning reports whether there was any. After [fit], no message consists of reasoning alone.
func dropReasoning(messages []model.Message) (dropped bool) {
	for i, m := range messages {
		messages[i].Parts = slices.DeleteFunc(m.Parts, func(p model.Part) bool { return p.Reasoning != nil })
		dropped = dropped || len(messages[i].Parts) < len(m.Parts)
	}
	return dropped
}
