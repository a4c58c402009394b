package config

import (
	"strings"
	"testing"
)

func TestWarnings(t *testing.T) {
	const (
		secret = " seems to hold a secret"
		plain  = " is http:// to another host"
		notID  = " cannot be one of Slack's ids"
	)
	server := func(keys string) string { return "agents: {default: {mcp: {ops: {" + keys + "}}}}" }
	header := func(pair string) string { return server("url: 'https://mcp.test', headers: {" + pair + "}") }
	policy := func(keys string) string { return "agents: {default: {tools: {restart: {" + keys + "}}}}" }
	beside := func(text string) string { return "agents: {default: {}}\n" + text }
	provider := func(keys string) string { return beside("providers: {own: {api: responses, " + keys + "}}") }
	for text, want := range map[string]string{
		header("Authorization: Bearer hunter2"):           ":1: agents.default.mcp.ops.headers.Authorization" + secret,
		header("x-api-key: hunter2"):                      "x-api-key" + secret,
		header("X-Ours: ghp_hunter2"):                     "X-Ours" + secret,
		header("Authorization: 'Bearer ${TOKEN}'"):        "",
		header("X-Author: ann, X-MCP-Readonly: 'true'"):   "",
		server("url: 'https://ann:hunter2@mcp.test'"):     "url" + secret,
		server("url: 'https://mcp.test/?token=hunter2'"):  "url" + secret,
		server("url: 'https://a:${A}@mcp.test?key=${B}'"): "",

		provider("base_url: 'https://a.test', api_key: hunter2"):            ":2: providers.own.api_key" + secret,
		provider("base_url: 'https://a.test', headers: {Api-Key: hunter2}"): "Api-Key" + secret,
		beside("api_keys: [{key: hunter2, project: acme}]"):                 "api_keys.0.key" + secret,

		server("url: 'https://a.test', auth: oauth, oauth: {issuer: 'https://a.test', client_id: a, client_secret: hunter2}"): secret,

		server("url: 'http://mcp.test'"):            "ops.url" + plain,
		server("url: 'HTTP://localhost.test/${A}'"): "ops.url" + plain,
		provider("base_url: 'http://gateway.test'"): "base_url" + plain,
		server("url: 'http://127.0.0.1:${PORT}'"):   "",
		server("url: '${URL}'"):                     "",
		provider("base_url: 'http://localhost/v1'"): "",

		policy("approvers: [U012AB3CD, SRE]"):                             "approvers.1" + notID,
		policy("only: {groups: [SECURITYTEAM]}"):                          "groups.0" + notID,
		policy("approvers: [UABCDEFGH, W012A3CDE, S01ABCDEFGH]"):          "",
		beside("slack: {allow_users: [U012]}"):                            "allow_users.0" + notID,
		beside("slack: {channels: {GENERAL: {}}}"):                        "channels.GENERAL" + notID,
		beside("schedules: {s: {every: 1h, prompt: p, channel: DEVOPS}}"): "s.channel" + notID,
		beside("schedules: {s: {every: 1h, prompt: p, channel: last}}"):   "",
	} {
		warnings := mustParse(t, text).Warnings
		got := warnings.Error()
		if len(warnings) != min(len(want), 1) || !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s\nwarns %q, want %q", text, got, want)
		}
	}
}
