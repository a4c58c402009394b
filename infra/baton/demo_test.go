package main

import (
	"os"
	"regexp"
	"testing"
)

func TestDemoRunsInAnEmptyFolderAndLeavesItEmpty(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	out, err := batonProcess(t, dir, nil, "demo").CombinedOutput()
	story := regexp.MustCompile(`(?s)runs report_progress.*SIGKILL.*takes over.*runs current_time.*scripted.*Exactly one reply`)
	if err != nil || !story.Match(out) {
		t.Errorf("exit: %v, output:\n%s", err, out)
	}
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("left %v, %v", left, err)
	}
}
