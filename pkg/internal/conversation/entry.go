package conversation

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/baton-agent/baton/pkg/internal/conversation/codec"
	"github.com/baton-agent/baton/pkg/internal/conversation/machine"
)

// Entry is one append to the log.
type Entry struct {
	// Epoch is that of the lease under which it was written.
	Epoch  int64
	At     Time
	Events []Event
}

// eventKind is one row of the table of events.
type eventKind struct {
	name  string
	new   func() Event
	apply func(Event, *State, machine.Stamp) error
}

// event makes a row from an event's stored name and the function that folds it.
func event[E any](name string, apply func(*E, *State, machine.Stamp) error) eventKind {
	return eventKind{
		name: name,
		new:  func() Event { return new(E) },
		apply: func(ev Event, s *State, stamp machine.Stamp) error {
			typed, _ := ev.(*E)
			return apply(typed, s, stamp)
		},
	}
}

var eventsByName, eventsByType = func() (map[string]eventKind, map[reflect.Type]eventKind) {
	byName, byType := map[string]eventKind{}, map[reflect.Type]eventKind{}
	for _, kind := range format1Events {
		byName[kind.name] = kind
		byType[reflect.TypeOf(kind.new())] = kind
	}
	return byName, byType
}()

// Names lists the events that this release reads.
func Names() []string { return slices.Sorted(maps.Keys(eventsByName)) }

// Name returns an event's stored name.
func Name(ev Event) string { return eventsByType[reflect.TypeOf(ev)].name }

// storedEntry has each event as an object with one member, which is named after it.
type storedEntry[E any] struct {
	Format int            `json:"v"`
	Epoch  int64          `json:"epoch"`
	At     Time           `json:"at"`
	Events []map[string]E `json:"events"`
}

// Encode returns the entry's stored form.
func (e *Entry) Encode() ([]byte, error) {
	stored := storedEntry[Event]{Format: Format, Epoch: e.Epoch, At: e.At}
	for _, ev := range e.Events {
		stored.Events = append(stored.Events, map[string]Event{Name(ev): ev})
	}
	return codec.Marshal(stored)
}

// DecodeEntry reads a stored entry. Its errors match [ErrCorrupt] or [ErrNewer].
func DecodeEntry(data []byte) (*Entry, error) {
	var stored storedEntry[json.RawMessage]
	err := codec.Unmarshal(data, &stored)
	switch {
	case stored.Format > Format: // This comes before err, since a newer format may have another shape.
		return nil, fmt.Errorf("%w: format %d, and this release reads up to %d", ErrNewer, stored.Format, Format)
	case err != nil:
		return nil, err
	case stored.Format < 1 || len(stored.Events) == 0:
		return nil, fmt.Errorf("%w: an entry needs a format and events", ErrCorrupt)
	}
	entry := &Entry{Epoch: stored.Epoch, At: stored.At}
	for _, named := range stored.Events {
		if len(named) != 1 {
			return nil, fmt.Errorf("%w: an event has exactly one name", ErrCorrupt)
		}
		for name, raw := range named {
			ev, err := decodeEvent(name, raw)
			if err != nil {
				return nil, err
			}
			entry.Events = append(entry.Events, ev)
		}
	}
	return entry, nil
}

func decodeEvent(name string, raw json.RawMessage) (Event, error) {
	kind, ok := eventsByName[name]
	if !ok {
		return nil, fmt.Errorf("%w: event %.40q", ErrNewer, name)
	}
	ev := kind.new()
	if err := codec.Unmarshal(raw, ev); err != nil {
		return nil, fmt.Errorf("%w, in event %s", err, name)
	}
	return ev, nil
}
