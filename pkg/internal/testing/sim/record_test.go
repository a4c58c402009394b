package sim

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/baton-agent/baton/pkg/internal/conversation"
)

var record = flag.Bool("record", false, "store new logs for the events that no stored log has")

var stored = fmt.Sprintf("../../conversation/testdata/format%d", conversation.Format)

// TestStoredLogsHaveEveryEvent keeps the test data whole. With -record it adds files, and never changes one.
func TestStoredLogsHaveEveryEvent(t *testing.T) {
	missing := conversation.Names()
	cover := func(log []byte) bool {
		n := len(missing)
		missing = slices.DeleteFunc(missing, func(name string) bool { return bytes.Contains(log, []byte(`{"`+name+`":{`)) })
		return len(missing) < n
	}
	files, _ := filepath.Glob(stored + "/*.jsonl")
	for _, file := range files {
		log, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		cover(log)
	}
	for seed := uint64(1); *record && len(missing) > 0 && seed < 3000; seed++ {
		for _, st := range play(t, seed, []variant{{more: (*sim).execute}, usual(seed)}[seed%2]).stories {
			var log []byte
			for _, entry := range st.log {
				line, _ := entry.Encode()
				log = append(append(log, line...), '\n')
			}
			if len(log) < 40<<10 && cover(log) {
				files = append(files, fmt.Sprintf("%s/%02d.jsonl", stored, len(files)+1))
				if err := os.WriteFile(files[len(files)-1], log, 0o600); err != nil {
					t.Fatal(err)
				}
			}
		}
	}
	if len(missing) > 0 {
		t.Errorf("no stored log has %v; run this test with -record, and then the core's with -record", missing)
	}
}
