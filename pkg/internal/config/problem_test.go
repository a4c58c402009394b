package config

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

const (
	inAgent  = "agents:\n  default:\n    "                                           // What follows is on line 3.
	inServer = inAgent + "mcp:\n      ops:\n        url: http://localhost\n        " // Line 6.
	atTop    = "agents: {default: {}}\n"                                             // Line 2.
	secret   = "hunter2x9Zq81"
)

func TestEachMistakeHasItsLineAndFix(t *testing.T) {
	for _, c := range []struct {
		text string
		line int
		want string
	}{
		{"", 1, `agents.default is missing; add an agent named "default"`},
		{"\nagents: {main: {}}", 2, "agents.default is missing"},
		{"agnets: {default: {}}", 1, `did you mean "agents"?`},
		{secret, 1, "the file must hold keys (agents, "},
		{inAgent + "modles: [demo]", 3, `agents.default.modles is not a known key; did you mean "models"?`},
		{inAgent + "Instructions: Hi.", 3, `did you mean "instructions"?`},
		{inAgent + "steps: 5", 3, "it belongs in agents.<name>.limits"},
		{inAgent + "colour: red", 3, "use instructions, description, "},
		{inAgent + "limits: {steps:5}", 3, `put a space after "steps:"`},
		{inAgent + "models: [demo]\n    models: [auto]", 4, "is already set on line 3"},
		{inAgent + "models: demo", 3, "must be a list, not a single value"},
		{inAgent + "models: []", 3, "is empty"},
		{inAgent + "models:\n      - demo\n      - " + secret, 5, "models.1 is not a model's name"},
		{inAgent + "models: [antropic/x]", 3, `did you mean "anthropic"?`},
		{inAgent + "instructions: [a]", 3, "must be a single value, not a list"},
		{inAgent + "instructions: Ask in #ops first.", 3, "is cut short by a #"},
		{inAgent + "limits: 5", 3, "must hold keys (steps, "},
		{inAgent + "limits: {steps: " + secret + "}", 3, "must be a whole number"},
		{inAgent + "limits: {tokens: 5.000}", 3, "must be a whole number"},
		{inAgent + "limits:\n      tokens: 5,000", 4, "with no comma"},
		{inAgent + "limits: {steps: 0}", 3, "must be at least 1"},
		{inAgent + "limits: {crashes: 100}", 3, "must be at most 50"},
		{inAgent + "limits: {dollars: NaN}", 3, "must be a number"},
		{inAgent + "limits: {time: 30}", 3, "a duration with a unit"},
		{inAgent + "mcp: {ops: {}}", 3, "ops.url is missing"},
		{inAgent + "mcp: {ops: {uri: x}}", 3, `did you mean "url"?`},
		{inAgent + "mcp: {ops: {url: example.com/" + secret + "}}", 3, "is not a URL"},
		{inAgent + "mcp: {o.ps: {url: 'http://localhost'}}", 3, "is not a valid name"},
		{inServer + "tools: {a: {approval: nevr}}", 6, `must be always or never; did you mean "never"?`},
		{inServer + "tools: {a: {replay: }}", 6, "must be never or safe"},
		{inServer + "tools: {'a?': {}}", 6, "the only wildcard"},
		{inServer + "deny:\n        - a, b", 7, "one name in each item"},
		{inServer + "headers: {A: '" + secret + " $TOKEN'}", 6, "write ${NAME}"},
		{inServer + "headers: {A: '${" + secret + "'}", 6, "write ${NAME}"},
		{inServer + "headers: {Authorization:Bearer " + secret + "}", 6, "is not a header's name"},
		{inServer + "headers: {A: x, a: y}", 6, "is set twice"},
		{inServer + "headers:\n          A: |\n            " + secret + "\n", 7, "has a line break"},
		{inServer + "headers: {A: Bearer ${TOKEN}}", 6, `as in "Bearer ${NAME}"`},
		{inServer + "deny: [*" + secret + "]\n" + atTop, 6, "starts with * in quotes"},
		{inServer + "tools:\n          *: {}", 7, "starts with * in quotes"},
		{inServer + "timeout: 1s\n       deny: []\napi_keys: []", 7, "check the indentation"},
		{"agents:\n\tdefault: {}", 2, "indent with spaces"},
		{inAgent + "instructions: Gr\xfc\xdfe aus Wien\n", 3, "save the file as UTF-8"},
		{"```yaml\n" + atTop + "```\n", 1, "a Markdown code fence"},
		{inAgent + "limits:\n      steps:\u00a05\n", 3, "line 4 has a no-break space"},
		{inAgent + "limits:\n      steps:\u00a05\n      time: 1h\n", 5, "line 4 has a no-break space"},
		{atTop + "\u00a0\u00a0models: {}", 2, "line 2 has a no-break space"},
		{inServer + "headers: {A: 'Bearer\u00a0${TOKEN}'}", 6, "has a no-break space"},
		{atTop + "---\n" + atTop, 2, "a second YAML document"},
		{atTop + "models: {demo: {cache: maybe}}", 2, "must be true or false"},
		{atTop + "models: {demo: {price: {input: 1}}}", 2, "price.output is missing"},
		{atTop + "models: {demo: {context_window: 8000, max_output_tokens: 8000}}", 2, "at most half"},
		{atTop + "providers: {x: {base_url: 'http://localhost'}}", 2, "x.api is missing"},
		{atTop + "providers: {x: {api: responses}}", 2, "x.base_url is missing"},
		{atTop + "providers: {openai: {base_url: '${URL}'}}", 2, "cannot hold a secret"},
		{atTop + "slack: {follow_ups: mentions}", 2, `did you mean "mention"?`},
		{atTop + "slack: {followups: auto}", 2, `did you mean "follow_ups"?`},
		{atTop + "slack: {stream: sometimes}", 2, "must be true or false"},
		{atTop + "slack: {triage_model: haiku}", 2, "slack.triage_model is not a model's name"},
		{atTop + "slack: {allow_channels: ['#ops']}", 2, "is not the id of a channel"},
		{atTop + "slack: {allow_channels: C1}", 2, "must be a list"},
		{atTop + "slack: {allow_users: [C1]}", 2, "is not the id of a person"},
		{atTop + "slack: {channels: {ops: {agent: default}}}", 2, "is not the id of a channel"},
		{atTop + "slack: {channels: {C1: {agent: defaultt}}}", 2, `did you mean "default"?`},
		{atTop + "slack: {prompts: [a, b, c, d, e]}", 2, "more than the four"},
		{atTop + "slack: {triggers: [{channel: C1, bot: B1}]}", 2, "prompt is missing"},
		{atTop + "slack: {triggers: [{channel: C1, bot: pagerduty, prompt: p}]}", 2, "is not the id of a bot"},
		{atTop + "slack: {triggers: [{channel: C1, bot: B1, prompt: p, approvers: ['@oncall']}]}", 2, "a person or a user group"},
		{atTop + "slack: {triggers: [{channel: C1, bot: B1, prompt: p, per_hour: 0}]}", 2, "must be at least 1"},
		{atTop + "slack:\n  allow_channels: [C2]\n  triggers: [{channel: C1, bot: B1, prompt: p}]", 4, "is not in slack.allow_channels"},
		{atTop + "slack:\n  triggers:\n  - {channel: C1, bot: B1, prompt: p}\n  - {channel: C1, bot: B1, prompt: q}",
			5, "the same channel and bot as slack.triggers.0"},
		{atTop + "api_keys: [" + secret + "]", 2, "must hold keys (key, project, agent)"},
		{atTop + "api_keys: [{key: a, project: p, " + secret + "}]", 2, "is not a known key"},
		{atTop + "api_keys: [{key: a, project: p, agent: defaultt}]", 2, `did you mean "default"?`},
		{atTop + "api_keys:\n- {key: a, project: p}\n- {key: a, project: q}", 4, "the same as api_keys.0.key"},
		{"agents:\n  default: &a {<<: [*a, *a]}", 2, "remove the cycle"},
		{strings.Repeat("#", maxFileBytes+1), 0, "1 MiB"},
	} {
		_, err := Parse("agent.yaml", []byte(c.text))
		ps, _ := errors.AsType[Problems](err)
		if len(ps) != 1 || ps[0].Line != c.line || !strings.Contains(ps[0].Text, c.want) || strings.Contains(ps[0].Text, secret) {
			t.Errorf("%.200s\ngave:  %v\nwant one problem, on line %d, with %q and no secret", c.text, err, c.line, c.want)
		}
	}
}

func TestAllMistakesAtOnce(t *testing.T) {
	_, err := Parse("agent.yaml", []byte("models: {x: {}}\n"+inAgent+"modles: [demo]\n    limits: {steps: 0}"))
	equal(t, "error", fmt.Sprint(err), `agent.yaml:1: models.x is not a model's name; write auto,`+
		` demo or <provider>/<model>, as in anthropic/claude-sonnet-5-5
agent.yaml:4: agents.default.modles is not a known key; did you mean "models"?
agent.yaml:5: agents.default.limits.steps must be at least 1`)
}

func TestAliasesCannotMultiplyTheWork(t *testing.T) {
	text := "agents:\n  default: &a\n    mcp:\n      s: &s {url: 'http://localhost', deny: [" + strings.Repeat("x,", 500) + "]}\n"
	for _, line := range []string{"      s%d: *s\n", "  a%d: *a\n"} {
		for i := range 500 {
			text += fmt.Sprintf(line, i)
		}
	}
	if _, err := Parse("agent.yaml", []byte(text)); err == nil ||
		!strings.Contains(err.Error(), "over 100000 values") || strings.Contains(err.Error(), "\n") {
		t.Errorf("got %.300v", err)
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{whole, inServer + "tools: {<<: &a {x: {}}, y: *a}", "? [a]\n: b", atTop + "api_keys: [~]"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if c, err := Parse("agent.yaml", data); err == nil && (len(c.Agents[DefaultAgent].Models) == 0 || len(c.Providers) < 3) {
			t.Errorf("accepted an incomplete config: %+v", c)
		}
	})
}
