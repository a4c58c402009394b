package conversation_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/llm/prompt"
)

var record = flag.Bool("record", false, "write the files that are missing beside the stored logs")

// TestStoredLogsOpenWhole is the promise that what a release stored opens in every later one. Never change its files.
//
// Beside each log, a .state file has every value of the state that each entry sets, changes or removes. A .prompt file
// has the messages that a model would get at the log's end.
func TestStoredLogsOpenWhole(t *testing.T) {
	for file, log := range storedLogs(t) {
		t.Run(file, func(t *testing.T) {
			s, changes := foldStored(t, log)
			name := strings.TrimSuffix(file, ".jsonl")
			comparePinned(t, name+".state", changes)
			comparePinned(t, name+".prompt", describePrompt(t, s))
		})
	}
}

// foldStored returns the state at the log's end, and a list of what each entry changed in it.
func foldStored(t *testing.T, log []byte) (conversation.State, string) {
	var direct, rebuilt conversation.State
	var changes strings.Builder
	var before map[string]string
	for line := range bytes.Lines(log) {
		entry := fold(t, &direct, line)
		if !reflect.DeepEqual(flatten(t, line), flatten(t, encode(t, entry))) {
			t.Errorf("this entry was not read whole:\n%s%s", line, encode(t, entry))
		}
		checkpoint := checkpointOf(t, direct)
		after := flatten(t, checkpoint)
		describeChange(&changes, entry, before, after)
		before = after

		// A worker may start from a checkpoint at any entry, and must come to the same state.
		fold(t, &rebuilt, line)
		if !bytes.Equal(checkpoint, checkpointOf(t, rebuilt)) {
			t.Fatalf("this entry folds differently after a checkpoint:\n%s", line)
		}
		rebuilt = conversation.State{}
		fold(t, &rebuilt, checkpoint)
	}
	return direct, changes.String()
}

func fold(t *testing.T, s *conversation.State, line []byte) *conversation.Entry {
	entry, err := conversation.DecodeEntry(line)
	if err == nil {
		err = s.Fold(entry)
	}
	if err != nil {
		t.Fatal(err)
	}
	return entry
}

func encode(t *testing.T, entry *conversation.Entry) []byte {
	data, err := entry.Encode()
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func checkpointOf(t *testing.T, s conversation.State) []byte {
	return encode(t, &conversation.Entry{Events: []conversation.Event{&conversation.Checkpoint{State: s}}})
}

// flatten returns each value in a JSON document by its path.
func flatten(t *testing.T, data []byte) map[string]string {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var root any
	if err := decoder.Decode(&root); err != nil {
		t.Fatal(err)
	}
	values := map[string]string{}
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for key, member := range value {
				walk(path+"."+key, member)
			}
		case []any:
			for i, element := range value {
				walk(fmt.Sprintf("%s[%d]", path, i), element)
			}
		case string:
			values[path] = fmt.Sprintf("%q", value)
		default:
			values[path] = fmt.Sprint(value)
		}
	}
	walk("", root)
	return values
}

func describeChange(out *strings.Builder, entry *conversation.Entry, before, after map[string]string) {
	const root = ".events[0].checkpoint.state."
	out.WriteString("#")
	for _, ev := range entry.Events {
		out.WriteString(" " + conversation.Name(ev))
	}
	out.WriteString("\n")
	for _, path := range slices.Sorted(maps.Keys(before)) {
		if after[path] == "" {
			fmt.Fprintf(out, "- %s\n", strings.TrimPrefix(path, root))
		}
	}
	for _, path := range slices.Sorted(maps.Keys(after)) {
		if name, inState := strings.CutPrefix(path, root); inState && after[path] != before[path] {
			fmt.Fprintf(out, "%s = %s\n", name, after[path])
		}
	}
}

func describePrompt(t *testing.T, s conversation.State) string {
	req, _ := prompt.Build(prompt.Input{Transcript: s.Transcript.Messages})
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	for _, m := range req.Messages {
		for _, part := range m.Parts {
			fmt.Fprintf(&out, "%s ", m.Role)
			if err := encoder.Encode(part); err != nil {
				t.Fatal(err)
			}
		}
	}
	return out.String()
}

func comparePinned(t *testing.T, file, got string) {
	want, err := os.ReadFile(file)
	if errors.Is(err, os.ErrNotExist) && *record {
		want = []byte(got)
		err = os.WriteFile(file, want, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("the log no longer reads as %s has it (-pinned +now):\n%s", file, diff)
	}
}
