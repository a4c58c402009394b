package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/baton-agent/baton/pkg/ops"
)

// withThisWorker returns a config file whose worker is the test binary.
func withThisWorker(t *testing.T, config string) ops.Local {
	t.Helper()
	path := filepath.Join(t.TempDir(), "agent.yaml")
	if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return ops.Local{Path: path, Worker: self, Getenv: func(string) string { return "" }}
}

func TestAPolicyMustNameAToolOfTheWorker(t *testing.T) {
	const (
		guard  = "{approvers: [S0614TZR7]}"
		server = "mcp: {ops: {url: 'https://mcp.test'}}"
		meant  = `, which matches no Go or built-in tool; did you mean "restart_service"?`
	)
	for config, want := range map[string]string{
		"default: {tools: {restart_servce: " + guard + "}}":               `:2: agents.default.tools has "restart_servce"` + meant,
		"default: {}\ntools: {Restart_Service: " + guard + "}":            `agent.yaml:3: tools has "Restart_Service"` + meant,
		"default: {allow: [ask_user,\n    restart-service]}":              `:3: agents.default.allow has "restart-service"` + meant,
		"default: {}\n  oncall: {deny: ['restart_services*']}":            `agents.oncall.deny has "restart_services*"` + meant,
		"default: {deny: [frobnicate]}":                                   "remove it, or use ask_user, current_time",
		"default: {deny: [ops_delete], " + server + "}":                   `goes under agents.default.mcp.ops, without "ops_"`,
		"default: {deny: ['*'], tools: {restart_service: " + guard + "}}": "",
		"default: {allow: ['restart_*', 'schedule_*', load_skill]}":       "",
	} {
		summary, err := withThisWorker(t, "agents:\n  "+config).Check(t.Context())
		if want == "" && (err != nil || len(summary.Warnings) > 0) {
			t.Errorf("%s: got %v and the warnings %q", config, err, summary.Warnings)
		}
		if want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got %v, want %s", config, err, want)
		}
	}
}

func TestAWorkerThatCannotBeAskedVouchesForNothing(t *testing.T) {
	for worker, want := range map[string]string{
		filepath.Join(t.TempDir(), "gone"): "no such file",
		t.TempDir():                        "go build",
		"true":                             "its main must call worker.Main",
		"false":                            "exit status 1",
	} {
		local := withThisWorker(t, "agents: {default: {deny: [restart_service]}}")
		local.Worker = worker
		if program, err := exec.LookPath(worker); err == nil {
			local.Worker = program
		}
		if _, err := local.Check(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", worker, err, want)
		}
	}
}

func TestToolsSaysWhoCanReachAGoToolByEachAgent(t *testing.T) {
	tools, _, err := withThisWorker(t, `
tools: {restart_service: {only: {groups: [S0STAFF00]}}}
agents:
  default: {}
  oncall:
    children: [staging]
    tools: {restart_service: {approvers: [S0ONCALL0, U0ANN0000], not_self: true}}
  reader: {deny: [restart_service]}
  staging:
    tools: {restart_service: {approval: never, only: {users: [U0ANN0000], channels: [C0STAGING]}}}
slack:
  channels: {C0ONCALL0: {agent: oncall}}
  triggers: [{channel: C0ONCALL0, bot: B0ALERTS0, prompt: p}]
schedules: {nightly: {agent: staging, every: 24h, channel: C0STAGING, prompt: p}}
api_keys: [{key: "${KEY}", project: acme, agent: staging}]
`).Tools(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, tool := range tools {
		if tool.Name == "restart_service" {
			got = append(got, strings.Join([]string{tool.Agent, tool.Replay, tool.UsableBy, tool.ApprovedBy, tool.ReachedBy}, " | "))
		}
	}
	const guarded = "check | S0STAFF00 | S0ONCALL0 or U0ANN0000, but not the requester (if the tool asks)"
	want := []string{
		"default | check | (S0STAFF00) and (U0ANN0000), in C0STAGING | " +
			"S0ONCALL0 or U0ANN0000, but not the requester (if the tool asks) | direct messages; channels that name no agent",
		"oncall | " + guarded + " | the channel C0ONCALL0; the bot B0ALERTS0 in C0ONCALL0",
		"reader | check |  |  | only an operator's commands",
		"staging | check | (U0ANN0000) and (S0STAFF00), in C0STAGING | no approval | " +
			"the schedule nightly; an API key of acme; the agent oncall, whose policies hold too",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}
