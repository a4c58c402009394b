package stack

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func lookIn(env map[string]string) func(string) string {
	return func(name string) string { return env[name] }
}

func TestOptionsAreChecked(t *testing.T) {
	if err := Defaults().check(); err != nil {
		t.Fatal(err)
	}
	for want, spoil := range map[string]func(*Options){
		"--addr":           func(o *Options) { o.Addr = ":8080" },
		"--workers":        func(o *Options) { o.Workers = 0 },
		"--worker-timeout": func(o *Options) { o.WorkerTimeout = time.Hour },
		"not set":          func(o *Options) { o.Secrets = []string{"PAGER_TOKEN"} },
		"no AWS variable":  func(o *Options) { o.Secrets = []string{"AWS_PROFILE"} },
		"--secret: ":       func(o *Options) { o.Secrets = []string{"A=b"} },
		"--heartbeat":      func(o *Options) { o.Heartbeat = 0 },
		"--aws-endpoint":   func(o *Options) { o.AWSEndpoint = "https://emulator.example" },
		slackAPIURL:        func(o *Options) { o.Getenv = lookIn(map[string]string{slackAPIURL: "localhost:9000"}) },
		slackSigningSecret: func(o *Options) {
			o.Getenv = lookIn(map[string]string{slackAPIURL: "http://127.0.0.1:9000/", slackToken: "xoxb-1"})
		},
	} {
		o := Defaults()
		spoil(&o)
		if err := o.check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error about %s", err, want)
		}
	}
}

func TestEachFunctionGetsOnlyItsOwnSecrets(t *testing.T) {
	env := environment{tokenKey: "k", secrets: []string{"OPS_TOKEN"},
		shared: []string{"BATON_STACK=local"}, getenv: lookIn(map[string]string{
			slackToken: "t", slackSigningSecret: "s", "OPS_TOKEN": "o",
			"BATON_LEASE": "2s", "AWS_PROFILE": "production", "OTHER_TOKEN": "x",
		})}
	for function, want := range map[string][]string{
		Ingress:   {"BATON_LEASE=2s", "SLACK_SIGNING_SECRET=s", "BATON_STACK=local"},
		Worker:    {"BATON_LEASE=2s", "SLACK_BOT_TOKEN=t", "OPS_TOKEN=o", "BATON_TOKEN_KEY=k", "BATON_STACK=local"},
		Heartbeat: {"BATON_LEASE=2s", "BATON_STACK=local"},
	} {
		if got := env.of(function); !slices.Equal(got, want) {
			t.Errorf("%s gets %q, want %q", function, got, want)
		}
	}
}

func TestAGoToolsSecretGoesToTheWorkerAlone(t *testing.T) {
	o := Scratch("agents: {default: {}}", time.Minute)
	o.Secrets, o.Getenv = []string{"PAGER_TOKEN"}, lookIn(map[string]string{"PAGER_TOKEN": "p"})
	env, err := (&Stack{opts: o}).readSettings(folder(t.TempDir()))
	if err != nil {
		t.Fatal(err)
	}
	for _, function := range []string{Ingress, Worker, Heartbeat, API} {
		if has := slices.Contains(env.of(function), "PAGER_TOKEN=p"); has != (function == Worker) {
			t.Errorf("%s has the secret: %t", function, has)
		}
	}
}
