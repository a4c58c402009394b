// Package inspect answers an operator's questions about a worker. The deployed worker answers them itself, since only
// it has its Go tools, its role, its network and its secrets.
package inspect

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"runtime"
	"runtime/debug"
	"slices"
	"time"

	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/platform"
	"github.com/baton-agent/baton/pkg/internal/secrets"
	"github.com/baton-agent/baton/pkg/tool"
)

// limit keeps an answer inside the shortest worker timeout that the template allows.
const limit = 45 * time.Second

// Question is what is asked of a worker.
type Question string

// The questions. Every answer has the release.
const (
	AskRelease Question = "release"
	AskTools   Question = "tools"
	AskHealth  Question = "health"
)

// Request is the payload of a direct invocation.
type Request struct {
	Question Question `json:"inspect"`
	// Scopes are those that the Slack token should have.
	Scopes []string `json:"scopes,omitempty"`
}

// Asked reports whether an invocation is a request. A queue's event never is, since its messages lie below its top.
func Asked(payload []byte) (Request, bool) {
	var r Request
	return r, json.Unmarshal(payload, &r) == nil && r.Question != ""
}

// Report is a worker's answer. It holds no secret.
type Report struct {
	Release  Release   `json:"release"`
	Tools    []Tool    `json:"tools,omitempty"`
	Findings []Finding `json:"findings,omitempty"`
}

// Release says what a worker was built from.
type Release struct {
	// Version is that of Baton's module, or "(devel)" in a build from a clone.
	Version string   `json:"version"`
	Go      string   `json:"go"`
	Agents  []string `json:"agents"`
}

// Status says how bad a finding is.
type Status string

// The statuses.
const (
	OK      Status = "ok"
	Warning Status = "warning"
	Failed  Status = "failed"
)

// Finding is the outcome of one check. Any that is not OK has a fix.
type Finding struct {
	Check  string `json:"check"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

// Pass returns a finding that needs nothing done.
func Pass(check, format string, args ...any) Finding {
	return Finding{Check: check, Status: OK, Detail: fmt.Sprintf(format, args...)}
}

// Warn returns a finding that does not keep the agent from answering.
func Warn(check, detail, fix string) Finding { return Finding{check, Warning, detail, fix} }

// Fail returns a finding that must be fixed.
func Fail(check, detail, fix string) Finding { return Finding{check, Failed, detail, fix} }

// Worker is what is inspected.
type Worker struct {
	// Platform's store, queue and metrics are not used, so an inspection changes nothing and fires no alarm.
	Platform *platform.Platform
	Config   *config.Config
	Tools    []tool.Tool
	// Local means that this is only a config file and the environment. The worker's Go tools are then unknown.
	Local bool
}

// Answer answers a request. For [AskHealth] it calls Slack, each MCP server and, for a few tokens, each model.
func Answer(ctx context.Context, r Request, w Worker) Report {
	ctx, cancel := context.WithTimeout(secrets.Fresh(ctx), limit) // The operator may just have set a secret.
	defer cancel()
	report := Report{Release: Release{Version: version(), Go: runtime.Version(), Agents: w.agents()}}
	switch r.Question {
	case AskRelease:
	case AskTools:
		report.Tools, report.Findings = w.tools(ctx)
	case AskHealth:
		report.Findings = Gather(ctx, w.checkSecrets, func(ctx context.Context) []Finding { return w.checkSlack(ctx, r.Scopes) }, w.checkModels, w.checkTools)
	default:
		report.Findings = []Finding{Fail("worker", "the worker is older than this command", "Run `make deploy`.")}
	}
	for i, f := range report.Findings {
		report.Findings[i].Detail = w.Platform.Secrets.Redact(f.Detail)
	}
	return report
}

func (w Worker) agents() []string { return slices.Sorted(maps.Keys(w.Config.Agents)) }

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == "github.com/baton-agent/baton" && m.Version != "" {
				return m.Version
			}
		}
	}
	return "(devel)"
}
