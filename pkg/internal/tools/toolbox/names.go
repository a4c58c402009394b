package toolbox

import (
	"maps"
	"slices"

	"github.com/baton-agent/baton/pkg/internal/config"
)

// UnknownTools returns the names that the config has for Go and built-in tools, and that match none.
func (b *Toolbox) UnknownTools() config.UnknownTools {
	return b.opts.Config.UnknownTools(configNames(b.local))
}

// Unmatched is a name or glob in an MCP server's config that matches none of its tools.
type Unmatched struct {
	// Key is its path in the config, such as "agents.default.mcp.ops.deny".
	Key  string
	Glob string
	// Suggestion is a real tool's name that is close, or empty.
	Suggestion string
}

// unmatched checks a server's config against the tools that it has listed.
func (s *Session) unmatched(srv *server) []Unmatched {
	key := "agents." + s.agentName + ".mcp." + srv.name
	return slices.Concat(
		unmatchedIn(key+".allow", srv.config.Allow, srv.known),
		unmatchedIn(key+".deny", srv.config.Deny, srv.known),
		unmatchedIn(key+".tools", slices.Sorted(maps.Keys(srv.config.Tools)), srv.known),
	)
}

// logUnmatched only logs, and is no failure, since a server's tools can change without a deployment.
func (s *Session) logUnmatched(srv *server) {
	for _, u := range s.unmatched(srv) {
		s.log.Error("MCP policy matches no tool", "key", u.Key, "name", u.Glob, "nearest", s.clean(u.Suggestion))
	}
}

func unmatchedIn(key string, globs []config.Glob, known []*knownTool) []Unmatched {
	var all []Unmatched
	names := configNames(known)
	for _, g := range globs {
		if g == "*" || slices.ContainsFunc(names, g.Match) {
			continue
		}
		u := Unmatched{Key: key, Glob: string(g), Suggestion: config.Nearest(string(g), names)}
		// The likeliest mistake is to write the model's name for a tool, in place of the server's.
		if i := slices.IndexFunc(known, func(t *knownTool) bool { return g.Match(t.name) }); i >= 0 {
			u.Suggestion = names[i]
		}
		all = append(all, u)
	}
	return all
}

func configNames(known []*knownTool) []string {
	names := make([]string, len(known))
	for i, t := range known {
		names[i] = t.configName
	}
	return names
}
