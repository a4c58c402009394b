package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/transcript"
	"github.com/baton-agent/baton/pkg/model"
)

const ownProvider = `providers: {own: {api: anthropic, base_url: "http://own.test"}}` + "\n"

func dollarsOf(spend conversation.Spend) string { return fmt.Sprintf("%.4f", spend.Dollars) }

func TestWhatACallCosts(t *testing.T) {
	type priced struct{ model, yaml, dollars string }
	const (
		sonnet = "anthropic/claude-sonnet-5-5"
		daily  = "daily_limits: {person: {dollars: 100}}\n"
		arn    = "arn:aws:bedrock:us-east-1:123456789012:"
	)
	each(t, map[string]priced{
		"a listed model":          {sonnet, "", "0.0560"},
		"a dated name":            {"anthropic/claude-haiku-4-5-20251001", "", "0.0285"},
		"OpenAI's dated name":     {"openai/gpt-5.5-2026-04-23", "", "0.1350"},
		"a global profile":        {"bedrock/global.anthropic.claude-sonnet-5-5", "", "0.0560"},
		"a regional profile":      {"bedrock/eu.anthropic.claude-sonnet-5-5", "", "0.0616"},
		"a GovCloud profile":      {"bedrock/us-gov.anthropic.claude-sonnet-5-5", "", "0.0672"},
		"a profile with versions": {"bedrock/global.anthropic.claude-haiku-4-5-20251001-v1:0", "", "0.0285"},
		"a profile's ARN":         {"bedrock/" + arn + "inference-profile/us.anthropic.claude-sonnet-5-5", "", "0.0616"},
		"an application's ARN":    {"bedrock/" + arn + "application-inference-profile/a1b2c3", "", "0.0000"},
		"a longer name":           {"openai/gpt-6.1-sol-unheard-of", "", "0.0000"},
		"the config's price":      {sonnet, "models: {" + sonnet + ": {price: {input: 1, output: 1}}}", "0.0310"},
		"an entry with no price":  {sonnet, "models: {" + sonnet + ": {cache: false}}", "0.0560"},
		"another provider":        {"own/claude-sonnet-5-5", ownProvider, "0.0000"},
		"a moved stock provider":  {sonnet, `providers: {anthropic: {base_url: "http://own.test"}}`, "0.0000"},
		"a second account": {
			"second/claude-sonnet-5-5", `providers: {second: {api: anthropic, base_url: "https://api.anthropic.com/"}}`, "0.0560",
		},
		"unknown, under a daily limit": {"own/m", ownProvider + daily, "0.8850"},
		"free, under a daily limit":    {"own/m", ownProvider + daily + "models: {own/m: {price: {input: 0, output: 0}}}", "0.0000"},
		"demo, under a daily limit":    {"demo", daily, "0.0000"},
	}, func(t *testing.T, c priced) {
		usage := model.Usage{Input: 10000, Output: 1000, CacheRead: 10000, CacheWrite: 10000}
		yaml := fmt.Sprintf("%s\nagents: {default: {models: [%q]}}", c.yaml, c.model)
		run(t, setup{yaml: yaml, model: costing(usage, saying("Done"))}, func(r *rig) {
			equal(t, "dollars", dollarsOf(r.ask("go").turn(1).Spend), c.dollars)
		})
	})
}

func TestALongPromptHasItsOwnPrice(t *testing.T) {
	type prompt struct {
		tokens  int
		dollars string
	}
	each(t, map[string]prompt{"at the line": {272_000, "0.5440"}, "over it": {300_000, "1.2000"}}, func(t *testing.T, c prompt) {
		answer := costing(model.Usage{Input: c.tokens}, saying("Done"))
		run(t, setup{yaml: "agents: {default: {models: [openai/gpt-6.1-sol]}}", model: answer}, func(r *rig) {
			equal(t, "dollars", dollarsOf(r.ask("go").turn(1).Spend), c.dollars)
		})
	})
}

func TestWhichLimitStopsAModel(t *testing.T) {
	type limited struct{ yaml, words string }
	agent := func(name, limits string) string {
		return ownProvider + fmt.Sprintf("agents: {default: {models: [%s], limits: {%s}}}\n", name, limits)
	}
	const fable = "anthropic/claude-fable-5-1"
	each(t, map[string]limited{
		"listed, under its own dollars":  {agent(fable, "dollars: 2"), "$2.00"},
		"listed, under the default":      {agent(fable, ""), "$20.00"},
		"listed, under tokens":           {agent(fable, "tokens: 150000"), "150000 tokens"},
		"listed, under a daily limit":    {agent(fable, "") + "daily_limits: {deployment: {dollars: 2}}", "My daily budget"},
		"unknown, under its own dollars": {agent("own/m", "dollars: 20"), "$20.00"},
		"unknown, under the default":     {agent("own/m", ""), "Done"},
		"unknown, under both":            {agent("own/m", "dollars: 500, tokens: 150000"), "150000 tokens"},
		"unknown, under a daily limit":   {agent("own/m", "") + "daily_limits: {person: {dollars: 2}}", "Your daily budget"},
		"demo, under its own dollars":    {agent("demo", "dollars: 1"), "Done"},
		"priced in the config":           {agent(fable, "tokens: 1") + "models: {" + fable + ": {price: {input: 0, output: 0}}}", "Done"},
	}, func(t *testing.T, c limited) {
		steps := 0
		work := func(call) (*model.Response, error) {
			steps++
			if steps > 25 {
				return say("Done")
			}
			return use(fmt.Sprint("report_progress {\"text\": \"Step ", steps, "\"}"))
		}
		run(t, setup{yaml: c.yaml, model: costing(model.Usage{Input: 100_000}, work)}, func(r *rig) {
			r.ask("go").wantPosts(c.words)
		})
	})
}

func TestASubAgentIsUnderItsParentsDollarLimit(t *testing.T) {
	yaml := ownProvider + `agents: {default: {models: [demo], children: [helper], limits: {dollars: 100}}, helper: {models: [own/m]}}`
	script := func(c call) (*model.Response, error) {
		if c.name == "own/m" {
			return costing(model.Usage{Input: 100_000}, saying("Found"))(c)
		}
		if c.n == 1 {
			return use(`spawn_agent {"agent": "helper", "task": "look"}`)
		}
		return say("Done")
	}
	run(t, setup{yaml: yaml, model: script}, func(r *rig) {
		equal(t, "the parent's dollars", dollarsOf(r.ask("go").turn(1).Spend), "3.0000")
		contains(t, r.Output(), "own/m, which has no known price")
	})
}

func TestAutoHasThePriceOfWhatItStandsFor(t *testing.T) {
	type priced struct{ yaml, dollars string }
	each(t, map[string]priced{
		"listed":         {"", "0.2000"},
		"under its name": {"models: {anthropic/claude-sonnet-5-5: {price: {input: 5, output: 5}}}", "0.5000"},
		"under auto":     {"models: {auto: {price: {input: 7, output: 7}}}", "0.7000"},
	}, func(t *testing.T, c priced) {
		s := viaAnthropic(costing(model.Usage{Input: 100_000}, saying("Done")))
		s.yaml = c.yaml
		run(t, s, func(r *rig) {
			equal(t, "dollars", dollarsOf(r.ask("go").turn(1).Spend), c.dollars)
			lacks(t, r.Output(), "no known price")
		})
	})
}

func TestAListedWindowPutsOffCompaction(t *testing.T) {
	type window struct {
		model, yaml string
		compacts    bool
	}
	const sonnet = "anthropic/claude-sonnet-5-5"
	each(t, map[string]window{
		"listed":                  {sonnet, "", false},
		"an entry with no window": {sonnet, "models: {" + sonnet + ": {cache: false}}", false},
		"the config's window":     {sonnet, "models: {" + sonnet + ": {context_window: 200000}}", true},
		"another provider":        {"own/claude-sonnet-5-5", ownProvider, true},
	}, func(t *testing.T, c window) {
		yaml := fmt.Sprintf("%s\nagents: {default: {models: [%s]}}", c.yaml, c.model)
		long := costing(model.Usage{Input: 300_000}, saying(strings.Repeat("word ", 30_000)))
		run(t, setup{yaml: yaml, model: long}, func(r *rig) {
			th := r.ask("go")
			th.tell(asker, "again")
			r.Settle()
			equal(t, "compacted", len(logged[*transcript.Compacted](th)) > 0, c.compacts)
		})
	})
}
