package conversation

import (
	"maps"
	"testing"

	"github.com/baton-agent/baton/pkg/internal/conversation/machine"
)

// WatchEvents passes each event to watch just before it is applied, until the test ends. A decision applies an event
// as it emits it, so this is the only way to see what the event was at that moment. The test must not run in parallel.
func WatchEvents(t *testing.T, watch func(Event)) {
	plain := maps.Clone(eventsByType)
	t.Cleanup(func() { eventsByType = plain })
	for goType, kind := range plain {
		watched := kind
		watched.apply = func(ev Event, s *State, stamp machine.Stamp) error {
			watch(ev)
			return kind.apply(ev, s, stamp)
		}
		eventsByType[goType] = watched
	}
}
