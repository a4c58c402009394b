package conversation_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/codec"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
)

// These tests make the records of a newer release from the stored logs, by changing one thing at a time. Reading one
// must give ErrNewer: a worker then leaves it alone, and a repair does not give it up as damage.

// specimen is a place in a record of this release.
type specimen struct {
	// place is a path without list indexes, such as "entry.events[].routed.route".
	place string
	root  any
	// value is the object or the string that is there, and set replaces it.
	value any
	set   func(any)
}

// specimens returns one for each place that any entry, checkpoint or piece of mail in the stored logs has.
func specimens(t *testing.T) []specimen {
	found := map[string]specimen{}
	add := func(kind string, stored []byte) {
		decoder := json.NewDecoder(bytes.NewReader(stored))
		decoder.UseNumber()
		var root map[string]any
		if err := decoder.Decode(&root); err != nil {
			t.Fatal(err)
		}
		collect(found, specimen{place: kind, root: root, value: root})
	}
	// The stored logs have no wait that lists its choices.
	add("entry", entryOf(`{"wait_opened":{"kind":"approval","choices":[{"name":"deny","ends":"denied"}]}}`))
	logs := storedLogs(t)
	for _, file := range slices.Sorted(maps.Keys(logs)) {
		var s conversation.State
		for line := range bytes.Lines(logs[file]) {
			add("entry", line)
			for _, ev := range fold(t, &s, line).Events {
				if taken, ok := ev.(*conversation.MailTaken); ok {
					add("mail", mustMarshal(t, taken.Mail))
				}
			}
			add("entry", checkpointOf(t, s))
		}
	}
	return slices.SortedFunc(maps.Values(found), func(a, b specimen) int { return strings.Compare(a.place, b.place) })
}

func collect(found map[string]specimen, at specimen) {
	if _, known := found[at.place]; !known {
		found[at.place] = at
	}
	switch value := at.value.(type) {
	case map[string]any:
		for key, member := range value {
			collect(found, specimen{at.place + "." + key, at.root, member, func(v any) { value[key] = v }})
		}
	case []any:
		for i, element := range value {
			collect(found, specimen{at.place + "[]", at.root, element, func(v any) { value[i] = v }})
		}
	}
}

func entryOf(events string) []byte {
	return []byte(`{"v":1,"epoch":1,"at":1,"events":[` + events + `]}`)
}

func mustMarshal(t *testing.T, v any) []byte {
	data, err := codec.Marshal(v)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// read decodes the specimen's record as it is now. If that succeeds, it requires that nothing was dropped.
func (s specimen) read(t *testing.T) error {
	stored := mustMarshal(t, s.root)
	var again []byte
	if strings.HasPrefix(s.place, "mail") {
		m, err := mail.Decode(stored)
		if err != nil {
			return err
		}
		again = mustMarshal(t, m)
	} else {
		entry, err := conversation.DecodeEntry(stored)
		if err != nil {
			return err
		}
		again = encode(t, entry)
	}
	if !reflect.DeepEqual(flatten(t, stored), flatten(t, again)) {
		t.Errorf("%s: this was read, but not whole:\n%s\n%s", s.place, stored, again)
	}
	return nil
}

func onlyNewer(err error) bool {
	return errors.Is(err, conversation.ErrNewer) && !errors.Is(err, conversation.ErrCorrupt)
}

func TestAnUnknownFieldIsNewerAtAnyDepth(t *testing.T) {
	tried := 0
	for _, s := range specimens(t) {
		object, ok := s.value.(map[string]any)
		// The keys of these two are not fields: one has an event's name, and the other people's ids.
		if !ok || s.place == "entry.events[]" || strings.HasSuffix(s.place, ".names") {
			continue
		}
		object["novelty"] = "x"
		if err := s.read(t); !onlyNewer(err) {
			t.Errorf("a new field in %s: got %v, want ErrNewer", s.place, err)
		}
		delete(object, "novelty")
		tried++
	}
	t.Logf("tried %d kinds of object", tried)
	if tried < 200 {
		t.Errorf("the stored logs have only %d kinds of object", tried)
	}
}

// closedNames has the ends of the places whose value the core acts on, and so must know.
var closedNames = []string{
	"mail.kind", "mail_taken.kind", "inbox[].kind", // Mail.
	"routed.route",
	"wait_opened.kind", "waits[].kind", "ask.kind", ".ending", "choices[].ends",
	"turns[].phase", ".replay", ".via",
	"post_queued.kind", "outbox[].kind",
	"transcript[].kind", "requests[].kind", "unshown[].kind", "aside[].kind", "history[].kind",
	"stage_moved.state", "stages[].state",
	"order.action", "schedule_changed.action", "run_ended.result", "runs[].result",
}

// Any other text may be anything, and is kept as it is.
func TestAnUnknownNameIsNewerAtAnyDepth(t *testing.T) {
	unmet := slices.Clone(closedNames)
	for _, s := range specimens(t) {
		_, isText := s.value.(string)
		if !isText || strings.HasSuffix(s.place, ".state.seen") { // That one is a packed list, and not a name.
			continue
		}
		endsPlace := func(end string) bool { return strings.HasSuffix(s.place, end) }
		unmet = slices.DeleteFunc(unmet, endsPlace)
		s.set("novelty")
		err := s.read(t)
		s.set(s.value)
		if (err != nil || slices.ContainsFunc(closedNames, endsPlace)) && !onlyNewer(err) {
			t.Errorf("a new name in %s: got %v, want ErrNewer", s.place, err)
		}
	}
	if len(unmet) > 0 {
		t.Errorf("no stored log has %s", unmet)
	}
}

func TestNewerIsToldFromCorrupt(t *testing.T) {
	for name, test := range map[string]struct {
		stored []byte
		newer  bool
	}{
		"a newer format of another shape":  {[]byte(`{"v":2,"events":"elsewhere"}`), true},
		"a new event":                      {entryOf(`{"novelty":{}}`), true},
		"a new event after a known one":    {entryOf(`{"opened":{"agent":"a"}},{"novelty":{}}`), true},
		"a wait with another kind's field": {entryOf(`{"wait_opened":{"id":1,"kind":"approval","server":"s"}}`), true},
		"a post with another kind's field": {entryOf(`{"post_queued":{"id":1,"kind":"reply","only":"ann"}}`), true},
		"half an entry":                    {[]byte(`{"v":1,"events":[{"routed":`), false},
		"more after its end":               {append(entryOf(`{"opened":{"agent":"a"}}`), "{}"...), false},
		"no events":                        {entryOf(""), false},
		"a known field of the wrong type":  {entryOf(`{"routed":{"turn":"one"}}`), false},
		"a wait with no kind":              {entryOf(`{"wait_opened":{"id":1}}`), false},
	} {
		_, err := conversation.DecodeEntry(test.stored)
		if errors.Is(err, conversation.ErrNewer) != test.newer || errors.Is(err, conversation.ErrCorrupt) == test.newer {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
