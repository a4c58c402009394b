package config

import (
	"maps"
	"slices"
	"strings"
)

// The words of a policy.
const (
	Always = "always"
	Never  = "never"
	Safe   = "safe"
)

// Policy says how a tool may be used. An empty field leaves the tool's default in force.
type Policy struct {
	Approval string `yaml:"approval" oneof:"always never"`
	Replay   string `yaml:"replay" oneof:"never safe"`
}

// Policies holds policies by tool name or glob.
type Policies map[Glob]Policy

// For returns the most specific policy that matches a tool: the one with its exact name, or else the glob with the most
// other characters than "*". Policies are not merged, so that a broad "replay: safe" never reaches a tool that has its
// own entry. Between equals, the stricter word wins.
func (ps Policies) For(name string) Policy {
	if p, ok := ps[Glob(name)]; ok {
		return p
	}
	var best Policy
	most := -1
	for _, g := range slices.Sorted(maps.Keys(ps)) {
		switch p, n := ps[g], len(g)-strings.Count(string(g), "*"); {
		case !g.Match(name) || n < most:
		case n > most:
			best, most = p, n
		default:
			best = Policy{Approval: stricter(best.Approval, p.Approval, Always), Replay: stricter(best.Replay, p.Replay, Never)}
		}
	}
	return best
}

func stricter(a, b, strict string) string {
	switch {
	case a == b:
		return a
	case a == strict || b == strict:
		return strict
	}
	return "" // The lenient word against the default.
}

// Allows reports whether a server's tool passes Allow and Deny.
func (s *Server) Allows(name string) bool {
	match := func(g Glob) bool { return g.Match(name) }
	return slices.ContainsFunc(s.Allow, match) && !slices.ContainsFunc(s.Deny, match)
}

// Glob is a tool's name, in which "*" stands for any run of characters.
type Glob string

// Match reports whether the glob covers the whole name. Unlike in path.Match, "/" is an ordinary character, so that a
// name with one cannot slip past a deny list.
func (g Glob) Match(name string) bool {
	parts := strings.Split(string(g), "*")
	rest, ok := strings.CutPrefix(name, parts[0])
	if !ok || len(parts) == 1 {
		return ok && rest == ""
	}
	for _, part := range parts[1 : len(parts)-1] {
		if _, rest, ok = strings.Cut(rest, part); !ok {
			return false
		}
	}
	return strings.HasSuffix(rest, parts[len(parts)-1])
}

func (g Glob) problem() string {
	if g == "" || strings.ContainsAny(string(g), "?[]{}|, \t") {
		return `is not a tool's name or glob; write one name in each item, with "*" as the only wildcard`
	}
	return ""
}
