package conversation

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
)

// Format is the version of the entries that this release writes, and the newest that it reads.
const Format = 1

// The two reasons why something stored cannot be read.
var (
	ErrCorrupt = errors.New("corrupt record")
	ErrNewer   = errors.New("written by a newer release")
)

// Entry is one append to the log.
type Entry struct {
	Epoch  int64
	At     Time
	Events []Event
}

// Event is one fact in the log.
type Event interface {
	apply(s *State, e *Entry) error
}

// events gives each event its stored name. Names and fields are the format: add to them, and never change them.
var events = map[string]Event{
	"opened":           (*Opened)(nil),
	"fenced":           (*Fenced)(nil),
	"checkpoint":       (*Checkpoint)(nil),
	"erased":           (*Erased)(nil),
	"repaired":         (*Repaired)(nil),
	"mail_taken":       (*MailTaken)(nil),
	"routed":           (*Routed)(nil),
	"turn_began":       (*TurnBegan)(nil),
	"turn_blocked":     (*TurnBlocked)(nil),
	"turn_resumed":     (*TurnResumed)(nil),
	"turn_rerun":       (*TurnRerun)(nil),
	"turn_answered":    (*TurnAnswered)(nil),
	"turn_ended":       (*TurnEnded)(nil),
	"turn_held":        (*TurnHeld)(nil),
	"agent_changed":    (*AgentChanged)(nil),
	"resume_queued":    (*ResumeQueued)(nil),
	"overheard":        (*Overheard)(nil),
	"noted":            (*Noted)(nil),
	"shown":            (*Shown)(nil),
	"drafted":          (*Drafted)(nil),
	"model_started":    (*ModelStarted)(nil),
	"output_began":     (*OutputBegan)(nil),
	"model_ended":      (*ModelEnded)(nil),
	"model_failed":     (*ModelFailed)(nil),
	"retry_scheduled":  (*RetryScheduled)(nil),
	"compacted":        (*Compacted)(nil),
	"step_cut":         (*StepCut)(nil),
	"tool_started":     (*ToolStarted)(nil),
	"tool_ended":       (*ToolEnded)(nil),
	"post_queued":      (*PostQueued)(nil),
	"post_started":     (*PostStarted)(nil),
	"post_delayed":     (*PostDelayed)(nil),
	"post_ended":       (*PostEnded)(nil),
	"intake_started":   (*IntakeStarted)(nil),
	"intake_delayed":   (*IntakeDelayed)(nil),
	"mail_read":        (*MailRead)(nil),
	"admitted":         (*Admitted)(nil),
	"triaged":          (*Triaged)(nil),
	"ignored":          (*Ignored)(nil),
	"wrote":            (*Wrote)(nil),
	"discarded":        (*Discarded)(nil),
	"wait_opened":      (*WaitOpened)(nil),
	"wait_ended":       (*WaitEnded)(nil),
	"turn_rested":      (*TurnRested)(nil),
	"turn_woke":        (*TurnWoke)(nil),
	"card_drawn":       (*CardDrawn)(nil),
	"calls_readied":    (*CallsReadied)(nil),
	"picked":           (*Picked)(nil),
	"called_back":      (*CalledBack)(nil),
	"errand_queued":    (*ErrandQueued)(nil),
	"errands_done":     (*ErrandsDone)(nil),
	"reported":         (*Reported)(nil),
	"child_spent":      (*ChildSpent)(nil),
	"stage_moved":      (*StageMoved)(nil),
	"plan_stuck":       (*PlanStuck)(nil),
	"report_posted":    (*ReportPosted)(nil),
	"schedule_changed": (*ScheduleChanged)(nil),
	"run_began":        (*RunBegan)(nil),
	"run_prepared":     (*RunPrepared)(nil),
	"run_ended":        (*RunEnded)(nil),
	"painted":          (*Painted)(nil),
	"swept":            (*Swept)(nil),
}

var eventNames = func() map[reflect.Type]string {
	names := make(map[reflect.Type]string, len(events))
	for name, ev := range events {
		names[reflect.TypeOf(ev)] = name
	}
	return names
}()

// Names lists the events that this release reads.
func Names() []string { return slices.Sorted(maps.Keys(events)) }

// Name returns an event's stored name.
func Name(ev Event) string { return eventNames[reflect.TypeOf(ev)] }

type storedEntry[E any] struct {
	Format int            `json:"v"`
	Epoch  int64          `json:"epoch"`
	At     Time           `json:"at"`
	Events []map[string]E `json:"events"`
}

// Encode returns the entry's stored form.
func (e *Entry) Encode() ([]byte, error) {
	out := storedEntry[Event]{Format: Format, Epoch: e.Epoch, At: e.At}
	for _, ev := range e.Events {
		out.Events = append(out.Events, map[string]Event{Name(ev): ev})
	}
	return marshal(out)
}

// IsCheckpoint reports whether the state can be rebuilt from this entry alone.
func (e *Entry) IsCheckpoint() bool {
	if len(e.Events) == 0 {
		return false
	}
	_, ok := e.Events[0].(*Checkpoint)
	return ok
}

// DecodeEntry reads a stored entry. Its errors match [ErrCorrupt] or [ErrNewer].
func DecodeEntry(data []byte) (*Entry, error) {
	if entry := decodeSound(data); entry != nil {
		return entry, nil
	}
	var in storedEntry[json.RawMessage]
	err := json.Unmarshal(data, &in)
	switch {
	case in.Format > Format: // Before err, since a newer format may have another shape.
		return nil, fmt.Errorf("%w: format %d, and this release reads up to %d", ErrNewer, in.Format, Format)
	case err != nil:
		return nil, errors.Join(ErrCorrupt, err)
	case in.Format < 1 || len(in.Events) == 0:
		return nil, fmt.Errorf("%w: an entry needs a format and events", ErrCorrupt)
	}
	entry := &Entry{Epoch: in.Epoch, At: in.At}
	for _, named := range in.Events {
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

// soundEntry is a struct with a field for each event's name, which lets an entry be read in one pass.
var soundEntry = sync.OnceValue(func() reflect.Type {
	var fields []reflect.StructField
	for _, name := range Names() {
		t := reflect.TypeOf(events[name])
		fields = append(fields, reflect.StructField{Name: t.Elem().Name(), Type: t, Tag: reflect.StructTag(`json:"` + name + `"`)})
	}
	return reflect.SliceOf(reflect.StructOf(fields))
})

// decodeSound is the quick way, since every slice reads the log again. It returns nil if anything is amiss.
func decodeSound(data []byte) *Entry {
	list := reflect.New(soundEntry())
	in := struct {
		storedEntry[Event]
		Events any `json:"events"`
	}{Events: list.Interface()}
	if json.Unmarshal(data, &in) != nil || in.Format != Format || list.Elem().Len() == 0 {
		return nil
	}
	entry := &Entry{Epoch: in.Epoch, At: in.At}
	for i := range list.Elem().Len() {
		named := list.Elem().Index(i)
		for j := range named.NumField() {
			if field := named.Field(j); !field.IsNil() {
				ev, _ := field.Interface().(Event)
				entry.Events = append(entry.Events, ev)
			}
		}
		if len(entry.Events) != i+1 {
			return nil
		}
	}
	return entry
}

func decodeEvent(name string, raw json.RawMessage) (Event, error) {
	proto, ok := events[name]
	if !ok {
		return nil, fmt.Errorf("%w: event %.40q", ErrNewer, name)
	}
	ev, _ := reflect.New(reflect.TypeOf(proto).Elem()).Interface().(Event)
	if err := json.Unmarshal(raw, ev); err != nil {
		return nil, fmt.Errorf("%w: event %s: %w", ErrCorrupt, name, err)
	}
	return ev, nil
}

// marshal leaves <, > and & alone: Slack's text is full of them, and DynamoDB bills by the byte.
func marshal(v any) ([]byte, error) {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		return nil, fmt.Errorf("encode: %w", err)
	}
	return bytes.TrimSuffix(buf.Bytes(), []byte("\n")), nil
}
