package main

import (
	"encoding/json"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/baton-agent/baton/pkg/batontest"
	"github.com/baton-agent/baton/pkg/ops"
)

// operate runs a command in a folder that has this config as agent.yaml. AWS, Slack and the model are all stand-ins.
func operate(t *testing.T, config, line string, env ...string) (output string, exit int) {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "agent.yaml"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	slack := httptest.NewServer(batontest.NewSlack(batontest.SlackOptions{}))
	model := httptest.NewServer(batontest.NewModelAPI(batontest.DemoModel()))
	defer slack.Close()
	defer model.Close()
	env = append(env, "SLACK_API_URL="+slack.URL, "ANTHROPIC_BASE_URL="+
		model.URL, "AWS_ENDPOINT_URL="+model.URL, "AWS_EC2_METADATA_DISABLED=true",
		"AWS_ACCESS_KEY_ID=local", "AWS_SECRET_ACCESS_KEY=local", "AWS_CONFIG_FILE="+os.DevNull, "AWS_SHARED_CREDENTIALS_FILE="+os.DevNull)
	cmd := batonProcess(t, dir, env, strings.Fields(line)...)
	var printed strings.Builder
	cmd.Stdout, cmd.Stderr = &printed, &printed
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return printed.String(), cmd.ProcessState.ExitCode()
}

func TestCommandsThatNeedNoStack(t *testing.T) {
	const (
		good      = "agents: {default: {models: [anthropic/claude], tools: {current_time: {approval: always}}}}"
		misspelt  = "agents: {default: {modles: [], limit: {}}}"
		twoAgents = "agents: {default: {}, idle: {}, oncall: {tools: {run_plan: {approvers: [S0614TZR7]}}}}"
		leaky     = "agents: {default: {mcp: {ops: {url: 'http://mcp.test', headers: {Authorization: Bearer hunter2}}}}}"
	)
	for _, c := range []struct {
		config, line string
		exit         int
		want         string
	}{
		{good, "check agent.yaml", 0, "valid.*default.*ANTHROPIC_API_KEY"},
		{misspelt, "check agent.yaml", 1, `agent.yaml:1: .*"models"`},
		{good, "doctor --config agent.yaml", 1, `failed +secrets +ANTHROPIC_API_KEY is not set\n +Fix: ` +
			`Set ANTHROPIC_API_KEY in the environment`},
		{misspelt, "doctor --config agent.yaml", 1, `failed +config +agent.yaml:1: .*\n +agent.yaml:1: .*\n +Fix: `},
		{"agents: {default: {tools: {ours: {approval: never}}}}", "doctor --config agent.yaml", 0, `warning +policies default .*Go tools`},
		{good, "tools --config agent.yaml", 0, `default +current_time .* always .* yes(?s:.*)about [1-9]\d* tokens`},
		{"agents: {default: {deny: [ask_usr]}}", "check agent.yaml", 0, `warning: agent.yaml:1: .*"ask_usr".*a slip for ask_user`},
		{unpricedConfig, "check agent.yaml", 0, `warning: agent.yaml:1: .*unheard-of, which has no known price.*\$30 .*\n.*is valid`},
		{leaky, "check agent.yaml", 0, `warning: agent.yaml:1: .*url is http://.*\nwarning: .*hold a secret.*\n.*is valid`},
		{leaky, "check agent.yaml --json", 0, `"warnings": \[\n +"agent.yaml:1: `},
		{"{agents: {default: {}}, slack: {allow_users: [WENDY]}}", "doctor --config agent.yaml", 0, `warning +config .*users.0 cannot`},
		{good, "tools --stack a --worker .", 2, "none of the others"},
		{twoAgents, "tools --config agent.yaml", 0, `run_plan +default, idle +anyone +no approval\nrun_plan +oncall +anyone +S0614TZR7\n`},
		{twoAgents, "tools --config agent.yaml", 0, `\ndefault is reached by direct messages.*\nidle .*\noncall is reached by .*\n$`},
		{good, "doctor --stack=", 2, "--stack NAME"},
		{good, "tools --stack a --config agent.yaml", 2, "none of the others"},
		{good, "pause default", 1, "--stack NAME"},
		{good, "unpause --stack baton", 2, "takes one argument"},
		{good, "secrets set OPS_TOKEN hunter2 --stack baton", 2, "hidden prompt"},
		{good, "secrets set OPS_TOKEN=hunter2 --stack baton", 2, "never an argument"},
		{good, "manifest --socket-mode", 0, `event_subscriptions:\n +bot_events:(?s:.*)is_enabled: ` +
			`true\n +org(?s:.*)socket_mode_enabled: true`},
		{good, "dev --socket-mode", 1, "needs SLACK_APP_TOKEN"},
		{good, "shwo", 2, "Did you mean this"},
		{good, "resume x --all-blocked", 2, "either --all-blocked"},
		{good, "approve x one", 2, "not a wait's number"},
		{good, "usage --since yesterday", 2, "give a time such as"},
		{good, "usage --by team", 2, "person, channel or agent"},
		{good, "ls", 1, "no `baton dev` is running"},
		{good, "version --json", 0, `"version": `},
		{good, "manifest --url http://baton.example", 2, "must be https"},
		{good, "manifest --url https://baton.example/x/", 0,
			`request_url: https://baton.example/x/slack/events\n(?s:.*)/x/slack/interactions\n`},
	} {
		t.Run(c.line, func(t *testing.T) {
			t.Parallel()
			got, exit := operate(t, c.config, c.line)
			if exit != c.exit || !regexp.MustCompile(c.want).MatchString(got) || strings.Contains(got, "hunter2") {
				t.Errorf("exit code %d, want %d and %q:\n%s", exit, c.exit, c.want, got)
			}
		})
	}
}

func TestDoctorTakesSecretsFromTheEnvironment(t *testing.T) {
	t.Parallel()
	got, exit := operate(t, "agents: {default: {}}", "doctor --json --config agent.yaml",
		"ANTHROPIC_API_KEY=key", "SLACK_BOT_TOKEN="+batontest.SlackToken)
	var findings []ops.Finding
	if err := json.Unmarshal([]byte(got), &findings); err != nil || exit != 0 {
		t.Fatalf("exit code %d, %v:\n%s", exit, err, got)
	}
	status := map[string]string{}
	for _, f := range findings {
		check, _, _ := strings.Cut(f.Check, "/")
		status[check] = f.Status
	}
	if status["slack token"] != ops.OK || status["model anthropic"] != ops.OK {
		t.Errorf("the token and the model should be ok:\n%s", got)
	}
}

func TestTheFirstManifestNeedsNoDeployment(t *testing.T) {
	t.Parallel()
	got, exit := operate(t, "", "manifest --json")
	if exit != 0 || !json.Valid([]byte(got)) || !strings.Contains(got, "chat:write") ||
		regexp.MustCompile("request_url|bot_events|is_enabled").MatchString(got) {
		t.Errorf("exit code %d; want the scopes, and nothing that needs a URL:\n%s", exit, got)
	}
}

func TestAServiceCannotSteerTheTerminal(t *testing.T) {
	if got := plain("a\x1b[2Jb\tc\u202ed é"); got != "a [2Jb c d é" {
		t.Errorf("got %q", got)
	}
}

func TestEveryCommandTakesJSON(t *testing.T) {
	var check func(*cobra.Command)
	check = func(parent *cobra.Command) {
		for _, cmd := range parent.Commands() {
			if cmd.Hidden {
				continue
			}
			if check(cmd); cmd.Flag("json") == nil {
				t.Errorf("%s has no --json", cmd.CommandPath())
			}
		}
	}
	check(rootCommand())
}
