package config

import (
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

var (
	namePattern   = regexp.MustCompile(`^[A-Za-z0-9_-]{1,32}$`)
	headerPattern = regexp.MustCompile("^[A-Za-z0-9!#$%&'*+.^_`|~-]+$")
)

// keys is a path into the file.
type keys []string

func (k keys) to(more ...string) keys { return slices.Concat(k, more) }

func (d *decoder) has(path ...string) bool {
	_, ok := d.lines[sep+strings.Join(path, sep)]
	return ok
}

// reject reports a problem at the nearest key that the file has, unless that key or one above it has a problem already.
func (d *decoder) reject(path keys, format string, args ...any) {
	at := location{line: d.lines[""]}
	for _, key := range path {
		if d.failed[at.path] {
			return
		}
		at = at.to(key, at.line)
		if line, ok := d.lines[at.path]; ok {
			at.line = line
		}
	}
	if !d.failed[at.path] {
		d.fail(at, format, args...)
	}
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// check applies the rules that tags cannot state.
func (d *decoder) check(c *Config) {
	if c.Agents[DefaultAgent] == nil {
		d.reject(keys{"agents", DefaultAgent},
			`is missing; add an agent named "default", which answers wherever no other is chosen`)
	}
	var agentsPolicies []Policies
	for _, name := range sortedKeys(c.Agents) {
		d.checkAgent(c, keys{"agents", name}, c.Agents[name])
		agentsPolicies = append(agentsPolicies, c.Agents[name].Tools)
	}
	d.checkPolicies(nil, c.Tools, false, agentsPolicies...)
	for _, name := range sortedKeys(c.Models) {
		at := keys{"models", name}
		m := c.Model(name)
		d.checkModelName(c, at, name)
		if m.MaxOutputTokens > m.ContextWindow/2 {
			d.reject(at.to("max_output_tokens"),
				"leaves too little room for the conversation; make it at most half of context_window")
		}
	}
	for _, name := range sortedKeys(c.Providers) {
		d.checkProvider(keys{"providers", name}, c.Providers[name])
	}
	d.checkRenames(c)
	d.checkSlack(c)
	for _, name := range sortedKeys(c.Schedules) {
		d.checkSchedule(c, keys{"schedules", name}, c.Schedules[name])
	}
	d.checkAPI(c)
}

func (d *decoder) checkName(at keys, name string) {
	if !namePattern.MatchString(name) {
		d.reject(at, "is not a valid name; use 1 to 32 letters, digits, _ and -")
	}
}

func (d *decoder) checkAgentName(c *Config, at keys, name string) {
	if c.Agents[name] == nil && name != DefaultAgent {
		d.reject(at, "names no agent of this file%s", didYouMean(name, sortedKeys(c.Agents)))
	}
}

// checkPolicies checks one table of policies. beside has the other tables that may name approvers for the same tools.
func (d *decoder) checkPolicies(at keys, ps Policies, mcp bool, beside ...Policies) {
	hasApprovers := func(tool Glob) bool {
		names := func(table Policies) bool { return table.For(string(tool)).Approvers != nil }
		return names(ps) || slices.ContainsFunc(beside, names)
	}
	for _, g := range slices.Sorted(maps.Keys(ps)) {
		at := at.to("tools", string(g))
		p := ps[g]
		exactName := !strings.Contains(string(g), "*")
		d.checkOnly(at.to("only"), p.Only)
		switch {
		case d.has(at.to("approvers")...) && len(p.Approvers) == 0:
			d.reject(at.to("approvers"),
				"is empty; name someone, or remove the key to let requesters approve their own calls")
		case p.Background != nil && !mcp:
			d.reject(at.to("background"), "is only for an MCP tool; a Go tool sets its own Background")
		case p.NotSelf && p.Approvers == nil && exactName && !hasApprovers(g):
			d.reject(at.to("not_self"), "leaves nobody who may approve; add approvers")
		case p.NotSelf && p.AlwaysAllow:
			d.reject(at.to("always_allow"), "needs requesters to approve their own calls; remove it or not_self")
		case p.Approvers != nil && p.Approval == Never:
			d.reject(at.to("approvers"), "are never asked, since approval is never; remove one of the two")
		}
	}
}

// checkOnly refuses an empty list, which reads as "nobody" and would let everybody in.
func (d *decoder) checkOnly(at keys, o Only) {
	people := len(o.Users) + len(o.Groups)
	lengths := map[string]int{"users": people, "groups": people, "channels": len(o.Channels)}
	for _, key := range sortedKeys(lengths) {
		if lengths[key] == 0 && d.has(at.to(key)...) {
			d.reject(at.to(key), "is empty, which would limit nothing; list an id, or remove the key")
		}
	}
}

func (d *decoder) checkAgent(c *Config, at keys, a *Agent) {
	if len(a.Models) == 0 {
		d.reject(at.to("models"), "is empty; list a model, or remove the key")
	}
	for i, name := range a.Models {
		d.checkModelName(c, at.to("models", fmt.Sprint(i)), name)
	}
	for i, name := range a.Children {
		d.checkAgentName(c, at.to("children", fmt.Sprint(i)), name)
	}
	d.checkPolicies(at, a.Tools, false, c.Tools)
	for _, name := range sortedKeys(a.MCP) {
		at := at.to("mcp", name)
		s := a.MCP[name]
		// A URL that a secret completes can only be checked when it is used.
		if len(s.URL.Names()) == 0 {
			d.checkURL(at.to("url"), string(s.URL))
		}
		d.checkHeaders(at.to("headers"), s.Headers)
		d.checkOAuth(at, s)
		d.checkOnly(at.to("only"), s.Only)
		d.checkPolicies(at, s.Tools, true)
		d.checkName(at, name)
	}
	d.checkName(at, at[len(at)-1])
}

func (d *decoder) checkModelName(c *Config, at keys, name string) {
	provider, model, _ := strings.Cut(name, "/")
	known := sortedKeys(c.Providers)
	switch {
	case name == AutoModel || name == DemoModel:
	case model == "" || strings.ContainsAny(name, " \t\n,$"):
		d.reject(at, "is not a model's name; write auto, demo or <provider>/<model>, as in anthropic/claude-sonnet-5-5")
	case c.Providers[provider] == nil && !d.failed[sep+"providers"]:
		d.reject(at, "has an unknown provider; use %s, or add yours under providers%s",
			either(known), didYouMean(provider, known))
	}
}

func (d *decoder) checkProvider(at keys, p *Provider) {
	if p.API == "" {
		d.reject(at.to("api"), "is missing; set it to anthropic, bedrock, responses or chat_completions")
	}
	_, stock := stockProviders()[at[len(at)-1]]
	switch {
	case strings.Contains(p.BaseURL, "${"):
		d.reject(at.to("base_url"),
			"cannot hold a secret; write the address out, and put the secret in api_key or headers")
	case p.BaseURL != "":
		d.checkURL(at.to("base_url"), p.BaseURL)
	case !stock && p.API != "" && p.API != APIBedrock:
		// The API's usual address would send this provider's key, and the conversation, to another company.
		d.reject(at.to("base_url"), "is missing; add the provider's address")
	}
	d.checkHeaders(at.to("headers"), p.Headers)
	d.checkName(at, at[len(at)-1])
}

// IsHTTPURL reports whether text is an absolute http or https URL.
func IsHTTPURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != ""
}

func (d *decoder) checkURL(at keys, text string) {
	if !IsHTTPURL(text) {
		d.reject(at, "is not a URL; write it in full, starting with https:// or http://")
	}
}

func (d *decoder) checkHeaders(at keys, headers map[string]Template) {
	seen := map[string]bool{}
	for _, name := range sortedKeys(headers) {
		lower := strings.ToLower(name)
		switch {
		case !headerPattern.MatchString(name):
			d.reject(at.to(name), `is not a header's name; write "Name: value", with a space after the colon`)
		case seen[lower]:
			d.reject(at.to(name), "is set twice, in different case; keep one of the two")
		case headers[name] == "":
			d.reject(at.to(name), "is empty; give it a value, or remove it")
		default:
			seen[lower] = true
		}
	}
}
