package main

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/baton-agent/baton/infra/internal/demo"
)

func TestDemoRunsInAnEmptyFolderAndLeavesItEmpty(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	out, err := batonProcess(t, dir, nil, "demo", "--json").CombinedOutput()
	story := regexp.MustCompile(`(?s)runs report_progress.*SIGKILL.*takes over.*runs current_time.*scripted`)
	if err != nil || !story.Match(out) {
		t.Errorf("exit: %v, output:\n%s", err, out)
	}
	var result demo.Result
	for line := range strings.Lines(string(out)) {
		if err := json.Unmarshal([]byte(line), &result); err != nil {
			t.Errorf("%q: %v", line, err)
		}
	}
	var words strings.Builder
	if err := printDemoResult(&words, result); err != nil ||
		!regexp.MustCompile(`(?s)> .*scripted.*Exactly one reply`).MatchString(words.String()) {
		t.Errorf("%+v is told as %q, %v", result, words.String(), err)
	}
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("left %v, %v", left, err)
	}
}
