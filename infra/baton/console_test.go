package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"syscall"
	"testing"

	"github.com/baton-agent/baton/infra/internal/emulator"
)

const (
	consolePrincipal = "arn:aws:sts::111122223333:assumed-role/oncall/session"
	consoleWakeKey   = "a-wake-key-that-the-console-and-the-stack-share"
)

// startConsole runs a local stack, and `baton console` on it as if it were deployed.
func startConsole(t *testing.T, env []string, args ...string) (dev, console *devProcess, key string) {
	t.Helper()
	dev = startDev(t, t.TempDir(), append(env, "BATON_WAKE_KEY="+consoleWakeKey), append(args, "--data=")...)
	backend, err := url.Parse(dev.aws)
	if err != nil {
		t.Fatal(err)
	}
	account := httptest.NewServer(asDeployed(httputil.NewSingleHostReverseProxy(backend)))
	t.Cleanup(account.Close)

	console = watch(t, batonProcess(t, t.TempDir(), emulator.Env(account.URL), "console", "--stack", "prod", "--json"))
	address := console.await(`^\{"region":"us-east-1","stack":"prod","url":"(http://127\.0\.0\.1:\d+)/#key=(\w{26})"\}$`)
	console.url = address[1]
	return dev, console, address[2]
}

// asDeployed adds what the local stack has no use for: CloudFormation, STS and Secrets Manager.
func asDeployed(emulated http.Handler) http.HandlerFunc {
	var outputs strings.Builder
	for name := range strings.FieldsSeq("IngressUrl TableName DeadLetterQueueUrl BucketName IngressSecretArn WorkerSecretArn " +
		"WakeSecretArn WorkerFunction HeartbeatLogGroup") {
		fmt.Fprintf(&outputs, "<member><OutputKey>%s</OutputKey><OutputValue>baton-local</OutputValue></member>", name)
	}
	outputs.WriteString("<member><OutputKey>QueueUrl</OutputKey>" +
		"<OutputValue>http://localhost:4566/000000000000/baton-local</OutputValue></member>")
	return func(w http.ResponseWriter, r *http.Request) {
		switch action := r.FormValue("Action"); {
		case action == "DescribeStacks":
			fmt.Fprintf(w, "<DescribeStacksResponse><DescribeStacksResult><Stacks><member><StackName>prod</StackName><Outputs>%s</Outputs>"+
				"</member></Stacks></DescribeStacksResult></DescribeStacksResponse>", &outputs)
		case action == "GetCallerIdentity":
			fmt.Fprintf(w,
				"<GetCallerIdentityResponse><GetCallerIdentityResult><Arn>%s</Arn></GetCallerIdentityResult></GetCallerIdentityResponse>",
				consolePrincipal)
		case r.Header.Get("X-Amz-Target") == "secretsmanager.GetSecretValue":
			fmt.Fprintf(w, `{"SecretString": %q}`, `{"BATON_WAKE_KEY": "`+consoleWakeKey+`"}`)
		case r.Header.Get("X-Amz-Target") == "secretsmanager.PutSecretValue":
			fmt.Fprint(w, "{}")
		default:
			// Or a quick answer closes the request's body under the proxy, which cuts it short.
			_ = http.NewResponseController(w).EnableFullDuplex()
			emulated.ServeHTTP(w, r)
		}
	}
}

func TestConsoleReadsAndStopsADeployedConversation(t *testing.T) {
	t.Parallel()
	dev, console, key := startConsole(t, nil)
	want := func(key, path, body string, status int, text string) {
		t.Helper()
		req, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, console.url+"/page/api/"+path, strings.NewReader(body))
		if body != "" {
			req.Method = http.MethodPost
		}
		req.Header = http.Header{"Authorization": {"Bearer " + key}, "Content-Type": {"application/json"}}
		response, err := http.DefaultClient.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if got, _ := io.ReadAll(response.Body); response.StatusCode != status || !strings.Contains(string(got), text) {
			t.Fatalf("%s: got %d %s, want %d with %s", path, response.StatusCode, got, status, text)
		}
	}
	id := "slack:C0GENERAL:" + dev.thread(http.MethodPost, "/standin/say", url.Values{"text": {"slowly 10m"}}).Thread
	stop := `{"action": "stop", "id": "` + id + `"}`
	dev.await("model_started")

	want("", "steer", stop, http.StatusUnauthorized, "with its key")
	want(key, "timeline?id="+id, "", http.StatusOK, `"working":true`)
	want(key, "steer", stop, http.StatusOK, "operator:")
	dev.await("slice ended")
	want(key, "timeline?id="+id, "", http.StatusOK, `"by":"`+consolePrincipal)
	want(key, "conversations?stage=interrupted", "", http.StatusOK, id)
	want(key, "conversations?stage=blocked", "", http.StatusOK, `"rows":[]`)
	want(key, "conversations?stage=asleep", "", http.StatusBadRequest, "asleep")
	want(key, "steer", stop, http.StatusConflict, "nothing is running")
	want(key, "timeline?id=slack:C1:1.2", "", http.StatusNotFound, "nothing is stored")
	if err := console.end(syscall.SIGINT); err != nil {
		t.Errorf("Ctrl-C ended the console with %v", err)
	}
}

func TestConsoleSaysWhyItCannotStart(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{"console": "--stack NAME", "console --stack prod --addr :0": "not a loopback address"} {
		if out, err := batonProcess(t, t.TempDir(), nil, strings.Fields(line)...).CombinedOutput(); err == nil ||
			!strings.Contains(string(out), want) {
			t.Errorf("baton %s: %v, %s", line, err, out)
		}
	}
}

func TestSecretsPrintJSONWithoutTheValue(t *testing.T) {
	t.Parallel()
	account := httptest.NewServer(asDeployed(http.NotFoundHandler()))
	defer account.Close()
	cmd := batonProcess(t, t.TempDir(), append(emulator.Env(account.URL), "GORACE=atexit_sleep_ms=0"),
		strings.Fields("secrets set OPS_TOKEN --json --stack prod")...)
	cmd.Stdin = strings.NewReader("hunter2")
	out, err := cmd.CombinedOutput()
	if got := strings.Join(strings.Fields(string(out)), ""); err != nil ||
		got != `{"name":"OPS_TOKEN","outcome":"stored","function":"worker"}` {
		t.Errorf("got %s, %v", out, err)
	}
}
