//go:build conformance

package main

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// TestConformanceAISDK type-checks testdata/aisdk/check.ts, and runs it against the local stack.
func TestConformanceAISDK(t *testing.T) {
	installed, dir := os.Getenv("BATON_AI_SDK"), t.TempDir()
	if installed == "" {
		t.Fatal("BATON_AI_SDK must name the folder in which .ci/node-env has installed testdata/aisdk; `make conformance` sets it")
	}
	err := os.CopyFS(dir, os.DirFS("testdata/aisdk"))
	if err == nil {
		err = os.Symlink(filepath.Join(installed, "node_modules"), filepath.Join(dir, "node_modules"))
	}
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), hangLimit)
	defer cancel()
	node := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, filepath.Join(installed, "node"), args...)
		cmd.Dir, cmd.Env = dir, []string{}
		return cmd
	}
	if out, err := node("node_modules/typescript/bin/tsc").CombinedOutput(); err != nil {
		t.Fatalf("tsc: %v\n%s", err, out)
	}

	s := startAPI(t)
	var stderr strings.Builder
	check := node("out/check.js", s.url, apiKey)
	check.Stderr = &stderr
	orders, err := check.StdoutPipe()
	if err == nil {
		err = check.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	last := ""
	for lines := bufio.NewScanner(orders); lines.Scan(); {
		switch last = lines.Text(); last {
		case "release":
			s.release <- struct{}{}
		case "kill":
			s.killWorker("crash")
		}
	}
	if err := check.Wait(); err != nil || last != "passed" {
		t.Errorf("the script ended with %v, after %q:\n%s", err, last, &stderr)
	}
}
