package config

import (
	"strings"
	"testing"
)

func TestWarningsOfAnAssumedPrice(t *testing.T) {
	const (
		own     = "\nproviders: {own: {api: anthropic, base_url: 'https://own.test'}}"
		limited = "agents: {default: {limits: {dollars: 20}}}\n"
	)
	for _, c := range []struct{ yaml, want string }{
		{"agents: {default: {models: [own/m], limits: {dollars: 20}}}" + own, ":1: agents.default.models uses own/m, which has no known"},
		{"agents: {default: {models: [own/m]}, b: {models: [own/m]}}\ndaily_limits: {person: {dollars: 1}}" + own, "charged $30 "},
		{"agents: {default: {limits: {dollars: 1}, children: [b]}, b: {children: [c]}, c: {models: [own/m]}}" + own, "agents.c.models"},
		{limited + "slack: {triage_model: own/m}" + own, ":2: slack.triage_model uses own/m"},
		{limited + "providers: {anthropic: {base_url: 'https://own.test'}}", "uses anthropic/claude-sonnet-5-5"},

		{limited, ""},
		{limited + "providers: {bedrock: {base_url: 'https://vpce-1.bedrock-runtime.us-east-1.vpce.amazonaws.com'}}", ""},
		{"agents: {default: {models: [own/m]}, b: {limits: {dollars: 1}}}" + own, ""},
		{"agents: {default: {models: [own/m]}}\ndaily_limits: {person: {tokens: 1}}" + own, ""},
		{"agents: {default: {models: [demo], limits: {dollars: 1}}}", ""},
		{"agents: {default: {models: [own/m], limits: {dollars: 1}}}\nmodels: {own/m: {price: {input: 0, output: 0}}}" + own, ""},
	} {
		warnings := mustParse(t, c.yaml).Warnings
		if len(warnings) != min(len(c.want), 1) || !strings.Contains(warnings.Error(), c.want) {
			t.Errorf("%s\nwarns %q, want %q", c.yaml, warnings.Error(), c.want)
		}
	}
}

func TestADollarLimitFromAnAnchorIsSet(t *testing.T) {
	c := mustParse(t, "agents: {default: &a {limits: {dollars: 1}}, b: *a, c: {<<: *a}}")
	for name := range c.Agents {
		if c.Tariff("anthropic/unheard-of", name).Source != AssumedPrice {
			t.Errorf("the agent %s is not under a dollar limit", name)
		}
	}
}
