package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"unicode"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/baton-agent/baton/infra/internal/emulator"
	"github.com/baton-agent/baton/pkg/batontest"
	"github.com/baton-agent/baton/pkg/model"
)

// desk is a folder in which `baton dev` runs, and the commands beside it.
type desk struct {
	*devProcess
	dir string
	// broke makes the model refuse for want of quota.
	broke atomic.Bool
}

func newDesk(t *testing.T) *desk {
	d := &desk{dir: t.TempDir()}
	api := httptest.NewServer(batontest.NewModelAPI(batontest.ModelFunc(func(
		ctx context.Context, req *model.Request, write func(string),
	) (*model.Response, error) {
		if d.broke.Load() {
			return nil, &model.Error{Code: model.QuotaLimited, Err: errors.New("no credit")}
		}
		return batontest.DemoModel().Generate(ctx, req, write)
	})))
	t.Cleanup(api.Close)
	const config = `{agents: {default: {tools: {withdraw: {approval: always}}}}, ` +
		`schedules: {daily: {cron: "0 9 29 2 *", channel: C1, prompt: hi}}}`
	if err := os.WriteFile(filepath.Join(d.dir, "agent.yaml"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	d.devProcess = startDev(t, d.dir, []string{
		"ANTHROPIC_BASE_URL=" + api.URL, "ANTHROPIC_API_KEY=key",
	}, "--config", "agent.yaml", "--workers", "2")
	return d
}

// baton requires an exit code, a pattern in the output, and that nothing in it could steer a terminal.
func (d *desk) baton(input, line string, exit int, want string) []string {
	d.t.Helper()
	cmd := batonProcess(d.t, d.dir, []string{"GORACE=atexit_sleep_ms=0"}, strings.Fields(line)...)
	cmd.Stdin = strings.NewReader(input)
	out, _ := cmd.CombinedOutput()
	groups := regexp.MustCompile("(?s)" + want).FindStringSubmatch(string(out))
	if cmd.ProcessState.ExitCode() != exit || groups == nil {
		d.t.Fatalf("baton %s: exit code %d, want %d and %q:\n%s", line, cmd.ProcessState.ExitCode(), exit, want, out)
	}
	if strings.ContainsFunc(string(out), func(r rune) bool { return !unicode.IsGraphic(r) && r != '\n' && r != '\t' }) {
		d.t.Errorf("baton %s printed a control character: %q", line, out)
	}
	return groups
}

// say mentions the bot, waits for its first post, and returns a link to the thread.
func (d *desk) say(text string) (link string) {
	ts := d.thread(http.MethodPost, "/standin/say", url.Values{"text": {text}, "channel": {"C1"}, "wait": {"2m"}}).Thread
	return "https://example.slack.com/archives/C1/p" + strings.ReplaceAll(ts, ".", "")
}

func TestTheCommandsOnALocalStack(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.asks()
	d.decides()
	d.resumes()
	d.repairs()
	d.baton("", "schedules", 0, `schedule:config.daily .*cron`)
	d.baton("", "__complete schedules pause s", 0, `^schedule:config.daily\thi\n:4`)
	d.baton("", "schedules pause schedule:config.daily", 0, "The schedule is paused")
	d.baton("", "schedules delete schedule:config.daily", 4, "comes from the config")
	d.baton("", "usage --by agent", 0, `Counted in part.*\nAGENT.*default +- +\d+`)
	d.baton("", "pause sales", 3, "it has default")
	d.baton("", "pause default --json", 0, `"paused": true`)
	d.baton("", "unpause default", 0, "is running")
	d.baton("", "show slack:C1:1.1", 3, "nothing is stored")
	d.baton("", "show nonsense", 2, "neither")
	d.baton("", "__complete show api:", 0, `^api:baton.ask:\w+\t`)
	_ = d.end(syscall.SIGKILL) // It leaves its address behind.
	d.baton("", "ls", 1, "no `baton dev` is running")
}

func (d *desk) asks() {
	id := d.baton("red \x1b[31m \u009b2J \u202e text", "ask", 0, `conversation (\S+).*You said: “red`)[1]
	d.baton("", "show "+id, 0, `It answered\..*red .*text`)
	d.baton("", "show --json "+id, 0, `\\u009b2J \\u202e`)
	for line := range strings.Lines(d.baton("", "export "+id, 0, `.*turn_answered.*`)[0]) {
		if !json.Valid([]byte(line)) {
			d.t.Errorf("the export has %q", line)
		}
	}
	d.baton("maybe\ny\n", "ask -c "+id+" call withdraw {\"wait\":9}", 0,
		`asks to run withdraw with:\n  \{"wait":9\}.*approved.*1 earlier question`)
	d.baton("", "forget "+id, 4, "add --yes")
	d.baton("y\n", "forget "+id, 0, "Erased")
	d.baton("", "show "+id, 0, "It was forgotten")

	slow := batonProcess(d.t, d.dir, nil, "ask", "slowly 2m")
	stderr, err := slow.StderrPipe()
	if err != nil || slow.Start() != nil {
		d.t.Fatal("could not start baton ask")
	}
	line, _ := bufio.NewReader(stderr).ReadString('\n')
	if _, _ = slow.Process.Signal(os.Interrupt), slow.Wait(); slow.ProcessState.ExitCode() != exitInterrupted {
		d.t.Errorf("after Ctrl-C: %v", slow.ProcessState)
	}
	d.await(strings.Fields(line)[2] + `.*turn_ended`)
	d.baton("", "show "+strings.Fields(line)[2], 0, "stopped by an operator")
}

func (d *desk) decides() {
	link := d.say("call withdraw {\"wait\":9}")
	d.baton("", "show "+link, 0, "waiting for approval of withdraw.*baton approve slack:C1:")
	d.baton("n\n", "approve "+link, 4, "nothing was done")
	d.baton("", "approve --json "+link+" 1", 0, `"outcome": "done"`)
	d.baton("", "deny "+link+" 1", 4, "already approved by local:")
	d.baton("", "deny --reason later "+d.say("call withdraw {\"wait\":9}"), 0, "Denied wait 1")
	d.baton("", "stop "+d.say("call withdraw {\"wait\":9}"), 0, "stopped by an operator")
	d.baton("", "audit --tool withdraw --since 1h", 0, `approval +withdraw +approved +local:.*approval +withdraw +denied +local:`)
}

func (d *desk) resumes() {
	d.broke.Store(true)
	id := d.baton("", "ask hello", exitUnanswered, `conversation (\S+).*blocked: quota_limited`)[1]
	d.await(regexp.QuoteMeta(id) + `.*released`)
	d.broke.Store(false)
	d.baton("", "ask -c "+id+" hello again", 0, "You said")
	d.await(regexp.QuoteMeta(id) + `.*released`)
	d.baton("", "ls --state blocked", 0, id)
	d.baton("", "resume --all-blocked", 0, id)
	d.await(regexp.QuoteMeta(id) + `.*turn_ended`)
	d.baton("", "resume "+id, 4, "no turn")
}

func (d *desk) repairs() {
	link := d.say("hello")
	id := d.baton("", "repair "+link, 4, `all of (\S+) can be read`)[1]
	d.await(regexp.QuoteMeta(id) + `.*released`)
	text := func(s string) types.AttributeValue { return &types.AttributeValueMemberS{Value: s} }
	spoil := func(body string) {
		_, err := dynamodb.NewFromConfig(emulator.Config(d.aws)).UpdateItem(d.t.Context(), &dynamodb.UpdateItemInput{
			TableName: new("baton-local"), Key: map[string]types.AttributeValue{"pk": text("c#" + id), "sk": text("log#000000000003")},
			UpdateExpression: new("SET body = :b"), ExpressionAttributeValues: map[string]types.AttributeValue{":b": text(body)},
		})
		if err != nil {
			d.t.Fatal(err)
		}
	}
	spoil(`{"v":2}`)
	d.baton("", "repair --yes "+link, 4, "newer release.*--force")
	spoil(`{"v":`)
	d.baton("", "repair --dry-run "+link, 0, "up to entry 2")
	d.baton("", "repair --yes "+link, 0, "Repaired")
	d.baton("", "show "+link, 0, "unreadable.*repaired.*Part of my record")
}
