package config

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"

	"github.com/baton-agent/baton/pkg/internal/secrets"
)

func mustParse(t *testing.T, text string) *Config {
	t.Helper()
	c, err := Parse("agent.yaml", []byte(text))
	if err != nil {
		t.Fatalf("%v\nin:\n%s", err, text)
	}
	return c
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

const whole = `agents:
  default:
    instructions: |
      Grüße.
      Ask in #ops.
    models: [anthropic/big, gateway/team/small:8b]
    limits: {steps: 10, time: 1h30m, tokens: 1_000}
    mcp:
      ops:
        url: https://mcp.example.com/${OPS_PATH}
        headers: {Authorization: "Bearer ${OPS_TOKEN}", X-Org: 007}
        tools:
          lookup: {approval: never, replay: safe}
          "*": {approval: always}
providers:
  anthropic: {base_url: "https://proxy.example.com"}
  openai: {api_key: ""}
  gateway: {api: chat_completions, base_url: "http://localhost:4000", headers: {X-Key: "${GATEWAY_KEY}"}}
  unused: {api: responses, base_url: "http://localhost:4001", api_key: "${UNUSED_KEY}"}
models:
  anthropic/big: {price: {input: 3, output: 15, cache_read: 0}}
  gateway/team/small:8b: {context_window: 8000, cache: false}
daily_limits: {person: {dollars: 2.5}}
api_keys:
  - {key: "${ACME_KEY}", project: acme}
`

func TestAWholeFile(t *testing.T) {
	c := mustParse(t, whole)
	equal(t, "agent", c.Agents[DefaultAgent], &Agent{
		Instructions: "Grüße.\nAsk in #ops.\n",
		Allow:        []Glob{"*"},
		Models:       []string{"anthropic/big", "gateway/team/small:8b"},
		Limits: Limits{
			Steps: 10, Slices: 100, Crashes: 5, Repeats: 10, Time: 90 * time.Minute, Dollars: 20, Tokens: 1000,
			ToolResultBytes: 100_000, FanOut: 5, Depth: 2, Wait: 168 * time.Hour, Schedules: 20,
		},
		MCP: map[string]*Server{"ops": {
			URL:     "https://mcp.example.com/${OPS_PATH}",
			Headers: map[string]Template{"Authorization": "Bearer ${OPS_TOKEN}", "X-Org": "007"},
			Auth:    "shared", OAuth: OAuth{Expires: 24 * time.Hour},
			Allow: []Glob{"*"}, Tools: Policies{"lookup": {Approval: Never, Replay: Safe}, "*": {Approval: Always}},
			Timeout: time.Minute, ConnectTimeout: 5 * time.Second,
		}},
	})
	equal(t, "anthropic", c.Providers["anthropic"],
		&Provider{API: APIAnthropic, BaseURL: "https://proxy.example.com", APIKey: "${ANTHROPIC_API_KEY}", IdleTimeout: 2 * time.Minute})
	equal(t, "openai", c.Providers["openai"], &Provider{API: APIResponses, IdleTimeout: 2 * time.Minute})
	equal(t, "priced", c.Model("anthropic/big"), Model{200_000, 16_000, true, &Price{Input: 3, Output: 15, CacheWrite: 3}})
	equal(t, "small", c.Model("gateway/team/small:8b"), Model{8000, 2000, false, nil})
	equal(t, "unnamed", c.Model("bedrock/other"), Model{200_000, 16_000, true, nil})
	equal(t, "daily limits", c.DailyLimits, DailyLimits{Person: Budget{Dollars: 2.5}})
	equal(t, "API keys", c.APIKeys, []APIKey{{"${ACME_KEY}", "acme", DefaultAgent}})
	equal(t, "secrets", c.Secrets(), []string{"ANTHROPIC_API_KEY", "GATEWAY_KEY", "OPS_PATH", "OPS_TOKEN"})
}

func TestDefaultIsTheLeastFile(t *testing.T) {
	Default().Agents[DefaultAgent].Models[0] = "changed by another caller"
	equal(t, "config", Default(), mustParse(t, "agents:\n  default:\n"))
	equal(t, "models", Default().Agents[DefaultAgent].Models, []string{AutoModel})
}

func inUTF16(order binary.AppendByteOrder, text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune("\uFEFF" + text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestSpellingsAreReadAsMeant(t *testing.T) {
	crlf := strings.ReplaceAll(whole, "\n", "\r\n")
	for name, text := range map[string]string{
		"CRLF":      crlf,
		"BOM":       "\uFEFF# A comment.\r\n" + crlf,
		"UTF-16LE":  inUTF16(binary.LittleEndian, crlf),
		"UTF-16BE":  inUTF16(binary.BigEndian, whole),
		"documents": "---\n" + whole + "---\n",
		"words": strings.NewReplacer("always", "Always", "safe", "SAFE", "false", "No", "1h30m", "1H 30M",
			"steps: 10", `steps: "010"`, "1_000", "1e3").Replace(whole),
	} {
		got, want := mustParse(t, text), mustParse(t, whole)
		got.Warnings, want.Warnings = nil, nil // Their lines differ.
		equal(t, name, got, want)
	}
}

func TestAnchors(t *testing.T) {
	c := mustParse(t, `agents:
  default: &base
    instructions: One.
    limits: &limits {steps: 7}
  other:
    instructions: Two.
    <<: *base
  third: {limits: *limits}
`)
	equal(t, "its own key", c.Agents["other"].Instructions, "Two.")
	equal(t, "shared keys", []int{c.Agents["other"].Limits.Steps, c.Agents["third"].Limits.Steps}, []int{7, 7})
}

func TestLoadAFileThatIsNotThere(t *testing.T) {
	if _, err := Load(filepath.Join(t.TempDir(), "agent.yaml")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestTemplate(t *testing.T) {
	vault := secrets.Fixed(map[string]string{"A": "one ${B}", "B": "two"})
	got, err := Template("$5 ${A}:${B}:${A}").Expand(t.Context(), vault)
	if want := "$5 one ${B}:two:one ${B}"; got != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
	equal(t, "names", Template("${B}${A}${B}").Names(), []string{"B", "A"})
	got, err = Template("${A} ${C} ${D}").Expand(t.Context(), vault)
	if got != "" || !errors.Is(err, secrets.ErrMissing) || !strings.Contains(err.Error(), "C:") || !strings.Contains(err.Error(), "D:") {
		t.Errorf("got %q, %v; want both missing names", got, err)
	}
}

func TestTheMostSpecificPolicyWins(t *testing.T) {
	ps := Policies{
		"*": {Approval: Never, Replay: Safe}, "restart": {Approval: Never}, "restart*": {Approval: Always, Replay: Safe},
		"get_*": {Approval: Never, Replay: Safe}, "*_key": {Approval: Always}, "get_secret_*": {Approval: Always, Replay: Never},
	}
	for name, want := range map[string]Policy{
		"other": {Approval: Never, Replay: Safe}, "restart": {Approval: Never}, "restart_all": {Approval: Always, Replay: Safe},
		"get_secret_x": {Approval: Always, Replay: Never}, "get_key": {Approval: Always},
	} {
		equal(t, name, ps.For(name), want)
	}
}

func TestAllowAndDeny(t *testing.T) {
	s := Server{Allow: []Glob{"get_*", "a*b*b", "exact"}, Deny: []Glob{"*secret*"}}
	for name, want := range map[string]bool{
		"get_": true, "get_a/b": true, "get_a/secret": false, "forget_x": false, "abb": true, "ab": false, "exact": true, "exactly": false,
	} {
		equal(t, name, s.Allows(name), want)
	}
	emptied := mustParse(t, "agents:\n default:\n  mcp:\n   ops:\n    url: http://localhost\n    allow:\n    # - lookup\n")
	equal(t, "an emptied list", emptied.Agents[DefaultAgent].MCP["ops"].Allows("lookup"), false)
}
