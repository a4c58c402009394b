package deploy

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/google/go-cmp/cmp"

	"github.com/baton-agent/baton/pkg/batontest"
	"github.com/baton-agent/baton/pkg/internal/testing/mcptest"
	"github.com/baton-agent/baton/pkg/internal/testing/moto"
	"github.com/baton-agent/baton/pkg/internal/testing/oauthtest"
	"github.com/baton-agent/baton/pkg/internal/wake"
	"github.com/baton-agent/baton/pkg/model"
	"github.com/baton-agent/baton/pkg/ops"
)

// withServer gives the agent an MCP server with two tools, which needs the secret OPS_TOKEN.
func (d *deployment) withServer(policies string) *mcptest.Server {
	server := mcptest.Start(d.t, nil)
	server.Add("lookup", "", mcptest.Echo)
	server.Add("restart", "", mcptest.Echo)
	d.configure(baseConfig + fmt.Sprintf("    mcp:\n      ops: {url: %q, headers: {X-Token: \"${OPS_TOKEN}\"}, tools: %s}\n",
		server.HTTP.URL, policies))
	d.setSecret("OPS_TOKEN", private+"-token")
	return server
}

const lookupPolicy = "{lookup: {approval: never, replay: safe}}"

// ailments has what may be wrong with a stack. Each finding that is not OK must match a line: "status check: …words…".
var ailments = []struct {
	name  string
	cause func(*deployment)
	want  []string
}{
	{"nothing", func(d *deployment) { d.withServer(lookupPolicy) }, nil},
	{"no secrets", func(d *deployment) {
		d.check(d.ops().UnsetSecret(d.t.Context(), "SLACK_BOT_TOKEN"))
		d.check(d.ops().UnsetSecret(d.t.Context(), "SLACK_SIGNING_SECRET"))
	}, []string{
		"failed slack token: baton secrets set SLACK_BOT_TOKEN --stack baton-test",
		"failed ingress: baton secrets set SLACK_SIGNING_SECRET --stack baton-test",
	}},
	{"a bad config", func(d *deployment) { d.configure("agents: {default: {modles: []}}") },
		[]string{`failed config, secrets, Slack, models, tools: did you mean "models"?`, "failed ingress: 502"}},
	{"a revoked token", func(d *deployment) { d.slack.SetRevoked(true) }, []string{"failed slack token: Install the app again"}},
	{"missing scopes", func(d *deployment) {
		d.slack = batontest.NewSlack(batontest.SlackOptions{Scopes: []string{"chat:write"}})
	},
		[]string{"failed slack scopes: lacks app_mentions:read"}},
	{"no model access", func(d *deployment) { d.modelError.Store(&model.Error{Code: model.ForbiddenConfig}) },
		[]string{"failed model " + bedrockModel + ": Bedrock console"}},
	{"a fallback without its key", func(d *deployment) {
		d.configure("agents: {default: {models: [" + bedrockModel + ", anthropic/claude]}}")
	},
		[]string{"failed secrets: set ANTHROPIC_API_KEY", "failed model anthropic/claude: set ANTHROPIC_API_KEY"}},
	{"a server without its secret", func(d *deployment) {
		d.withServer(lookupPolicy)
		d.check(d.ops().UnsetSecret(d.t.Context(), "OPS_TOKEN"))
	}, []string{"failed secrets: set OPS_TOKEN", "failed mcp default/ops: set OPS_TOKEN", "warning policies default: not checked for ops"}},
	{"a server that refuses, and repeats the token", func(d *deployment) {
		d.withServer(lookupPolicy).Intercept(func(w http.ResponseWriter, r *http.Request, _ string, _ http.Handler) {
			http.Error(w, "bad token "+r.Header.Get("X-Token"), http.StatusUnauthorized)
		})
	}, []string{"failed mcp default/ops: url and token", "warning policies default: not checked for ops"}},
	{"a misspelt policy", func(d *deployment) { d.withServer("{lokup: {approval: never}}") },
		[]string{`failed policies default: Did you mean "lookup"?`}},
	{"a server whose tools are all denied", func(d *deployment) { d.withServer("{}, deny: ['*']") },
		[]string{"warning mcp default/ops: none of its tools"}},
	{"nothing, with a server that people sign in to", func(d *deployment) { d.withSignIn(oauthtest.Options{}) }, nil},
	{"an issuer that registers no clients", func(d *deployment) { d.withSignIn(oauthtest.Options{PresetRedirect: d.account.url}) },
		[]string{"failed mcp default/crm: set oauth.client_id", "warning policies default: not checked for crm"}},
	{"a paused agent", func(d *deployment) { d.check(d.ops().Pause(d.t.Context(), "default")) },
		[]string{"warning agent default: baton unpause default"}},
	{"a deleted table", func(d *deployment) {
		input := &dynamodb.DeleteTableInput{TableName: new(d.names["<Table>"])}
		must(dynamodb.NewFromConfig(d.emulator).DeleteTable(d.t.Context(), input))(d.t)
	}, []string{"failed agent default: it is gone", "failed table: it is gone"}},
	{"a disabled trigger", func(d *deployment) { d.account.trigger = "Disabled" }, []string{"failed queue: --uuid trigger-1 --enabled"}},
	{"no trigger", func(d *deployment) { d.account.trigger = "" }, []string{"failed queue: does not trigger"}},
	{"a dead letter", func(d *deployment) {
		d.check(wake.NewSQS(d.emulator, d.names["<DeadLetterQueue>"]).Send(d.t.Context(), wake.Message{Body: "{}"}))
	}, []string{"warning dead letters: See DeadLetters"}},
	{"no heartbeat", func(d *deployment) { d.output.text.Reset() }, []string{"failed heartbeat: EventBridge"}},
	{"little concurrency", func(d *deployment) { d.account.concurrency = 8 }, []string{"failed concurrency: WorkerConcurrency=3"}},
	{"nothing, with pollers that just fit", func(d *deployment) {
		d.account.concurrency, d.account.parameters = 1005, map[string]string{"WorkerPollers": "100"}
	}, nil},
	{"too many pollers", func(d *deployment) {
		d.account.concurrency, d.account.parameters = 1004, map[string]string{"WorkerPollers": "100"}
	}, []string{"failed concurrency: 1 more of Lambda's concurrent executions, or deploy with WorkerPollers=99"}},
	{"nothing, with pollers and a reserve for ingress", func(d *deployment) {
		d.account.concurrency, d.account.parameters = 1001, map[string]string{"WorkerPollers": "100", "IngressReservedConcurrency": "20"}
	}, nil},
	{"a rollback", func(d *deployment) { d.account.status = "UPDATE_ROLLBACK_COMPLETE" }, []string{"warning stack: make deploy"}},
	{"an operator with few permissions", func(d *deployment) { d.account.denied = []string{"Logs_", "/2015-03-31/functions"} }, []string{
		"warning config, secrets, Slack, models, tools: allow lambda:InvokeFunction", "warning heartbeat: allow logs:FilterLogEvents",
	}},
}

func TestDoctor(t *testing.T) {
	t.Parallel()
	for _, ailment := range ailments {
		t.Run(ailment.name, func(t *testing.T) {
			t.Parallel()
			d := newStack(t).ready()
			d.beat()
			ailment.cause(d)
			all := d.ops().Doctor(t.Context())
			if strings.Contains(fmt.Sprint(all), private) {
				t.Errorf("a finding holds a secret: %v", all)
			}
			matches := func(f ops.Finding, want string) bool {
				head, words, _ := strings.Cut(want, ": ")
				return head == f.Status+" "+f.Check && f.Fix != "" && strings.Contains(f.Detail+" "+f.Fix, words)
			}
			got := slices.DeleteFunc(all, func(f ops.Finding) bool { return f.Status == ops.OK })
			if !slices.EqualFunc(got, ailment.want, matches) {
				t.Errorf("got %q\nwant %q", got, ailment.want)
			}
			checkAllowed(t, d.calls.list())
			fired := d.tp.firing(t, parseMetrics(t, d.output.String(), stackName))[page]
			if len(fired) > 0 && ailment.name != "no heartbeat" {
				t.Errorf("the check itself pages: %v", fired)
			}
		})
	}
}

func TestToolsAreTheDeployedWorkers(t *testing.T) {
	t.Parallel()
	d := newStack(t).ready()
	server := d.withServer(lookupPolicy)
	tools, _, err := d.ops().Tools(t.Context())
	d.check(err)
	got := map[string]string{}
	for _, tool := range tools {
		got[tool.Name] = fmt.Sprint(tool.Approval, " ", tool.Replay, " offered=", tool.Withheld == "", " sized=", tool.Tokens > 0)
	}
	for name, want := range map[string]string{
		"locate":      "never never offered=true sized=true",
		"ops_lookup":  "never safe offered=true sized=true",
		"ops_restart": "always never offered=true sized=true",
	} {
		if got[name] != want {
			t.Errorf("%s is %q, want %q", name, got[name], want)
		}
	}
	if n := server.Calls.Load(); n != 0 {
		t.Errorf("listing the tools called %d", n)
	}
}

func TestSecretsGoToTheirOwnFunction(t *testing.T) {
	t.Parallel()
	d := newStack(t).ready()
	d.setSecret("OPS_TOKEN", " pasted\r\n")
	for _, bad := range []struct{ name, value, want string }{
		{"SLACK_BOT_TOKEN", "xoxp-a-user-token", "starts with xoxb-"},
		{"SLACK_SIGNING_SECRET", "xoxb-a-bot-token", "that is a token"},
		{"OPS_TOKEN=hunter2", "hunter2", "never an argument"},
		{"BATON_WAKE_KEY", "hunter2", "rotate-wake-key"},
		{"BATON_TOKEN_KEY", "hunter2", "at least 32"},
		{"OPS_TOKEN", " \n", "empty"},
		{"OPS_TOKEN", "\xff\xfe", "UTF-8"},
		{"LARGE", strings.Repeat("x", 64<<10), "64 KiB"},
	} {
		_, err := d.ops().SetSecret(t.Context(), bad.name, bad.value)
		if err == nil || !strings.Contains(err.Error(), bad.want) || strings.Contains(err.Error(), bad.value) {
			t.Errorf("%s: got %v, want %q without the value", bad.name, err, bad.want)
		}
	}
	if err := d.ops().UnsetSecret(t.Context(), "OPS_TOKN"); err == nil {
		t.Error("a secret that is not set was removed")
	}
	for ref, want := range map[string]string{
		"<IngressSecret>": `{"SLACK_SIGNING_SECRET":"` + batontest.SlackSigningSecret + `"}`,
		"<WorkerSecret>":  `{"OPS_TOKEN":"pasted","SLACK_BOT_TOKEN":"` + batontest.SlackToken + `"}`,
	} {
		input := &secretsmanager.GetSecretValueInput{SecretId: new(d.names[ref])}
		out := must(secretsmanager.NewFromConfig(d.emulator).GetSecretValue(t.Context(), input))(t)
		if diff := cmp.Diff(want, *out.SecretString); diff != "" {
			t.Errorf("%s:\n%s", ref, diff)
		}
	}
}

func TestOpenNamesWhatIsWrong(t *testing.T) {
	t.Parallel()
	d := newStack(t)
	cfg := moto.Config(d.account.url)
	fails := func(stack, want string) {
		t.Helper()
		if _, err := ops.Open(t.Context(), cfg, stack); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	fails("batno", `there is no stack "batno" in us-east-1`)
	delete(d.tp.at("Outputs").v.(map[string]any), "TableName")
	fails(stackName, "has no output TableName")
	cfg.Region = ""
	fails(stackName, "set AWS_REGION")
}
