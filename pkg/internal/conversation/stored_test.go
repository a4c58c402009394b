package conversation

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/model"
)

var record = flag.Bool("record", false, "write the views that are missing beside the stored logs")

func storedLogs(t testing.TB) map[string][]byte {
	files, _ := filepath.Glob("testdata/format*/*.jsonl")
	if len(files) == 0 {
		t.Fatal("there are no stored logs")
	}
	logs := map[string][]byte{}
	for _, file := range files {
		log, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		logs[file] = log
	}
	return logs
}

func sameJSON(a, b []byte) bool {
	var x, y any
	return json.Unmarshal(a, &x) == nil && json.Unmarshal(b, &y) == nil && reflect.DeepEqual(x, y)
}

// TestStoredLogsOpenWhole is the promise that what a release stored opens in every later one. Never change its files.
func TestStoredLogsOpenWhole(t *testing.T) {
	for file, log := range storedLogs(t) {
		var s State
		var view strings.Builder
		for line := range bytes.Lines(log) {
			entry, err := DecodeEntry(line)
			if err == nil {
				err = s.Fold(entry)
			}
			if err != nil {
				t.Fatalf("%s: %v", file, err)
			}
			if again, _ := entry.Encode(); !sameJSON(line, again) {
				t.Errorf("%s: this entry was not read whole:\n%s%s", file, line, again)
			}
			fmt.Fprintf(&view, "%s, %d messages, %d posts to send\n", s.Lifecycle().Stage, len(s.Transcript), len(s.Outbox))
			s = throughCheckpoint(t, s)
		}
		for _, m := range s.Transcript {
			fmt.Fprintf(&view, "turn %d %s %.60q\n", m.Turn, m.Kind, model.Text(m.Parts))
		}
		name := strings.TrimSuffix(file, "jsonl") + "txt"
		want, err := os.ReadFile(name)
		if errors.Is(err, os.ErrNotExist) && *record {
			want = []byte(view.String())
			err = os.WriteFile(name, want, 0o600)
		}
		if err != nil || string(want) != view.String() {
			t.Errorf("%s reads differently from %s (%v):\n%s", file, name, err, view.String())
		}
	}
}

// throughCheckpoint rebuilds a state from its checkpoint, so that anything which that drops shows in the view.
func throughCheckpoint(t *testing.T, s State) (rebuilt State) {
	data, err := (&Entry{Events: []Event{&Checkpoint{State: s}}}).Encode()
	if err != nil {
		t.Fatal(err)
	}
	entry, err := DecodeEntry(data)
	if err == nil {
		err = rebuilt.Fold(entry)
	}
	if err != nil {
		t.Fatal(err)
	}
	return rebuilt
}

var someRules = Rules{
	Agent: "default", Models: []string{"m"}, Window: 1000, Retention: time.Hour,
	Caps: Caps{Steps: 50, Slices: 50, Crashes: 5, Time: time.Hour},
}

func TestNextChangesNothing(t *testing.T) {
	for file, log := range storedLogs(t) {
		var s State
		for line := range bytes.Lines(log) {
			entry, _ := DecodeEntry(line)
			if err := s.Fold(entry); err != nil {
				t.Fatal(err)
			}
			in := Input{ID: "slack:C1:1.1", Epoch: entry.Epoch + 1, Now: entry.At.Add(48 * time.Hour), Rules: someRules, Mail: []Mail{
				{ID: "new", Kind: MailMessage, From: "U1", SentAt: entry.At, Message: &Said{Text: "hello", Addressed: true}},
				{ID: "stop", Kind: MailStop, From: "U1", SentAt: entry.At - 1},
			}}
			before, _ := marshal(s)
			first := Next(&s, in)
			if after, _ := marshal(s); !bytes.Equal(before, after) || !reflect.DeepEqual(first, Next(&s, in)) {
				t.Fatalf("%s: a decision changed the state after %s", file, line)
			}
		}
	}
}

// FuzzLog requires that damage is either reported as such or harmless to fold.
func FuzzLog(f *testing.F) {
	for _, log := range storedLogs(f) {
		f.Add(log)
	}
	for _, seed := range []string{`{"v":2}`, `{"v":1,"events":[{}]}`, `{"v":1,"events":[{"routed":null}]}`, `{"v":1,"events":[{"compacted":{"cut":-1}}]}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, log []byte) {
		var s State
		for line := range bytes.Lines(log) {
			entry, err := DecodeEntry(line)
			if err == nil {
				err = s.Fold(entry)
			}
			if errors.Is(err, ErrCorrupt) || errors.Is(err, ErrNewer) {
				return
			} else if err != nil {
				t.Fatalf("an error of no known kind: %v", err)
			}
			s.Lifecycle()
			data, err := entry.Encode()
			if err == nil {
				_, err = DecodeEntry(data)
			}
			if err != nil {
				t.Fatalf("what was read cannot be written and read again: %v", err)
			}
		}
	})
}
