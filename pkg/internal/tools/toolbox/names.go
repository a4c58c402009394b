package toolbox

import (
	"maps"
	"slices"

	"github.com/baton-agent/baton/pkg/internal/config"
)

// UnknownTools returns the names that the config has for Go and built-in tools, and that match none.
func (b *Toolbox) UnknownTools() config.UnknownTools {
	return b.opts.Config.UnknownTools(ownNames(b.local))
}

// Unmatched is a name or glob in an MCP server's config that matches none of its tools.
type Unmatched struct {
	// Key is where it stands, such as "agents.default.mcp.ops.deny".
	Key  string
	Glob string
	// Suggestion is a real tool's name that is close, or empty.
	Suggestion string
}

// unmatched checks a server's config against the tools that it has listed.
func (s *Session) unmatched(srv *server) []Unmatched {
	key := "agents." + s.agentName + ".mcp." + srv.name
	return slices.Concat(
		unmatchedIn(key+".allow", srv.config.Allow, srv.entries),
		unmatchedIn(key+".deny", srv.config.Deny, srv.entries),
		unmatchedIn(key+".tools", slices.Sorted(maps.Keys(srv.config.Tools)), srv.entries),
	)
}

// logUnmatched stops nothing, since a server's tools come and go without a deployment.
func (s *Session) logUnmatched(srv *server) {
	for _, u := range s.unmatched(srv) {
		s.log.Error("MCP policy matches no tool", "key", u.Key, "name", u.Glob, "nearest", s.clean(u.Suggestion))
	}
}

func unmatchedIn(key string, globs []config.Glob, entries []*entry) []Unmatched {
	var all []Unmatched
	names := ownNames(entries)
	for _, g := range globs {
		if g == "*" || slices.ContainsFunc(names, g.Match) {
			continue
		}
		u := Unmatched{Key: key, Glob: string(g), Suggestion: config.Nearest(string(g), names)}
		// The likeliest slip is the model's name for a tool, in place of the server's.
		if i := slices.IndexFunc(entries, func(e *entry) bool { return g.Match(e.name) }); i >= 0 {
			u.Suggestion = names[i]
		}
		all = append(all, u)
	}
	return all
}

func ownNames(entries []*entry) []string {
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = e.ownName
	}
	return names
}
