package main

import (
	"regexp"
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
		var short strings.Builder
		(&devLog{out: &short}).line(stack.Line{Function: stack.Worker, PID: 7, Text: line})
		if _, got, _ := strings.Cut(short.String(), "worker 7"); strings.TrimSpace(got) != want {
			t.Errorf("%q became %q, want %q", line, short.String(), want)
		}
	}
}

func TestDevLogAsJSON(t *testing.T) {
	var out strings.Builder
	log := &devLog{out: &out, asJSON: true}
	for _, text := range []string{
		`{"time":"t","msg":"logged","seq":9007199254740993}`, `{"_aws":{}}`, "panic: \x1b\u009b\xff", "null", "[1]",
	} {
		log.line(stack.Line{Function: stack.Worker, PID: 7, Text: text})
	}
	log.notice("stopping")
	log.ready(&stack.Stack{URL: "http://127.0.0.1:1", AWSEndpoint: "http://127.0.0.1:2"})
	const want = `{"msg":"logged","pid":7,"seq":9007199254740993,"source":"worker","time":"t"}
{"_aws":{},"pid":7,"source":"worker","time":NOW}
{"msg":"panic: \u001b\u009b\ufffd","pid":7,"source":"worker","time":NOW}
{"msg":"null","pid":7,"source":"worker","time":NOW}
{"msg":"[1]","pid":7,"source":"worker","time":NOW}
{"msg":"stopping","source":"baton","time":NOW}
{"aws":"http://127.0.0.1:2","msg":"ready","source":"baton","time":NOW,"url":"http://127.0.0.1:1"}
`
	if got := regexp.MustCompile(`"\d{4}-[^"]+Z"`).ReplaceAllString(out.String(), "NOW"); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
