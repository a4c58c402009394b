//go:build conformance

package toolbox_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/conversation"
)

// everything runs the MCP project's reference server until the test ends, and returns its URL.
func everything(t *testing.T) string {
	dir := os.Getenv("BATON_EVERYTHING")
	if dir == "" {
		t.Fatal("BATON_EVERYTHING is not set; run `make conformance`")
	}
	cmd := exec.CommandContext(t.Context(), filepath.Join(dir, "node"), "--import", "./testdata/everything/loopback.mjs",
		filepath.Join(dir, "node_modules/@modelcontextprotocol/server-everything/dist/index.js"), "streamableHttp")
	var stderr strings.Builder
	cmd.Env, cmd.Stderr = []string{}, &stderr // One of its tools returns its environment.
	out, err := cmd.StdoutPipe()
	if err == nil {
		_, err = cmd.StdinPipe()
	}
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if strings.HasPrefix(lines.Text(), "http://127.0.0.1:") {
			go func() { _, _ = io.Copy(io.Discard, out) }()
			t.Cleanup(func() { _ = cmd.Wait() }) // It was killed.
			return lines.Text()
		}
	}
	t.Fatalf("the server did not listen on loopback: %v\n%s", cmd.Wait(), &stderr)
	return ""
}

func TestConformanceWithTheReferenceServer(t *testing.T) {
	url := everything(t)
	with := func(t *testing.T, keys string) *rig {
		return open(t, fmt.Sprintf("mcp: {ref: {url: %q, connect_timeout: 30s, %s}}", url, keys))
	}
	const free = `tools: {"*": {approval: never}}`

	t.Run("every tool is usable", func(t *testing.T) {
		r := with(t, free)
		d, err := r.box.Describe(t.Context(), config.DefaultAgent)
		if err != nil {
			t.Fatal(err)
		}
		for _, tool := range d.Tools {
			equal(t, "why "+tool.Name+" is withheld", tool.WhyNot, "")
		}
		// The server adds tools for what a client says that it can do, and we offer neither of these.
		names, notes := r.offered()
		equal(t, "notes", notes, nil)
		equal(t, "echo, and tools for sampling and elicitation", []bool{
			slices.Contains(names, "ref_echo"), slices.Contains(names, "ref_trigger-sampling-request"),
			slices.Contains(names, "ref_trigger-elicitation-request"),
		}, []bool{true, false, false})
	})

	t.Run("every kind of result", func(t *testing.T) {
		r := with(t, free)
		for _, c := range []struct{ tool, input, want string }{
			{"echo", `{"message": "naïve 界 <b>"}`, "Echo: naïve 界 <b>"},
			{"get-sum", `{"a": 2, "b": 40}`, "is 42"},
			{"get-structured-content", `{"location": "Chicago"}`, "temperature"},
			{"get-resource-links", `{"count": 2}`, "demo://resource/"},
			{"get-resource-reference", `{"resourceType": "Text", "resourceId": 1}`, "This is a plaintext resource"},
			{"get-annotated-message", `{"messageType": "success"}`, "completed successfully"},
			{"trigger-long-running-operation", `{"duration": 0.1, "steps": 2}`, "completed"},
		} {
			out := r.run("ref_"+c.tool, c.input)
			equal(t, c.tool+" failed", out.Result.IsError, false)
			contains(t, out.Result.Text, c.want)
		}
		if files := r.run("ref_get-tiny-image", "").Result.Files; len(files) != 1 || files[0].MediaType != "image/png" {
			t.Errorf("the image came as %+v", files)
		}
	})

	t.Run("errors", func(t *testing.T) {
		r := with(t, free)
		contains(t, r.vet("ref_get-sum", `{"a": "two", "b": 1}`).Refusal, "do not fit its schema")
		out := r.run("ref_get-resource-reference", `{"resourceId": -1}`)
		equal(t, "the server's own error", out.Result.IsError, true)
		contains(t, out.Result.Text, "resourceId")

		hasty := with(t, free+", timeout: 1s")
		equal(t, "a call that is too slow",
			hasty.run("ref_trigger-long-running-operation", `{"duration": 600, "steps": 1}`), lost("it timed out after 1s"))
	})

	t.Run("read-only hints count only if trusted", func(t *testing.T) {
		wary, trusting := with(t, "trust_hints: false"), with(t, "trust_hints: true")
		const input = `{"message": "hello"}`
		equal(t, "the call without approval", wary.run("ref_echo", input),
			failed("ref_echo was not run, because it needs a person's approval."))
		equal(t, "a trusted read", trusting.vet("ref_echo", input), conversation.Verdict{
			Replay: conversation.ReplaySafe, Timeout: time.Minute,
		})
		equal(t, "a tool that writes needs approval", trusting.vet("ref_toggle-simulated-logging", "").Approval != nil, true)
	})
}
