package main

import (
	"strings"
	"testing"

	"github.com/baton-agent/baton/infra/internal/stack"
)

func TestDevLog(t *testing.T) {
	for line, want := range map[string]string{
		`{"time":"t","level":"INFO","msg":"logged","seq":2,"events":["a"]}`: `logged events=["a"] seq=2`,
		`{"level":"WARN","msg":"refused","error":"too\nlong"}`:              `WARN refused error="too\nlong"`,
		`{"msg":"\u001b[2J","tool":"\u009b"}`:                               "\uFFFD[2J tool=\uFFFD",
		"panic: \x1b[31mas told":                                            "panic: \uFFFD[31mas told",
		`{"printed":"by a tool"}`:                                           `{"printed":"by a tool"}`,
		`{"_aws":{},"Heartbeats":1}`:                                        "",
	} {
		var short, raw strings.Builder
		(&devLog{out: &short}).line(stack.Line{Function: stack.Worker, PID: 7, Text: line})
		(&devLog{out: &raw, raw: true}).line(stack.Line{Function: stack.Worker, PID: 7, Text: line})
		if _, got, _ := strings.Cut(short.String(), "worker 7"); strings.TrimSpace(got) != want {
			t.Errorf("%q became %q, want %q", line, short.String(), want)
		}
		if raw.String() != line+"\n" {
			t.Errorf("with --json, %q became %q", line, raw.String())
		}
	}
}
