package config

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// warn notes something that is valid and probably a mistake.
func (d *decoder) warn(path keys, format string, args ...any) {
	d.warnAt(d.locationOf(path), fmt.Sprintf(format, args...))
}

func (d *decoder) warnAt(at location, text string) {
	d.warnings = append(d.warnings, Problem{File: d.file, Line: at.line, Text: at.String() + " " + text})
}

// locationOf returns a key's place, with the line of the nearest key at or above it that the file has.
func (d *decoder) locationOf(path keys) location {
	at := location{line: d.lines[""]}
	for _, key := range path {
		at = at.to(key, at.line)
		if line, ok := d.lines[at.path]; ok {
			at.line = line
		}
	}
	return at
}

// warnOfExposure looks for secrets that the file, or the network, would give away.
func (d *decoder) warnOfExposure(c *Config) {
	for _, agent := range sortedKeys(c.Agents) {
		servers := c.Agents[agent].MCP
		for _, name := range sortedKeys(servers) {
			at := keys{"agents", agent, "mcp", name}
			s := servers[name]
			d.warnOfURL(at.to("url"), s.URL)
			d.warnOfHeaders(at.to("headers"), s.Headers)
			d.warnOfLiteral(at.to("oauth", "client_secret"), s.OAuth.ClientSecret)
		}
	}
	for _, name := range sortedKeys(c.Providers) {
		at := keys{"providers", name}
		p := c.Providers[name]
		d.warnOfURL(at.to("base_url"), Template(p.BaseURL))
		d.warnOfHeaders(at.to("headers"), p.Headers)
		d.warnOfLiteral(at.to("api_key"), p.APIKey)
	}
	for i, k := range c.APIKeys {
		d.warnOfLiteral(keys{"api_keys", fmt.Sprint(i), "key"}, k.Key)
	}
}

const literalSecret = "seems to hold a secret, which anyone who can read the file or the built functions can use; " +
	"write ${NAME}, and set it with `baton secrets set NAME`"

var (
	// secretName matches the name of a header or a query parameter that usually carries a secret.
	secretName = regexp.MustCompile(`(?i)(^|[-_])(auth|authorization|authentication|cookie)$|(key|token|secret|password)$`)
	// secretValue matches a value that starts as a credential does, whatever its name.
	secretValue = regexp.MustCompile(
		`^((?i:bearer|basic|token) +\S|xox[a-z]-|xapp-|sk-|gh[opsu]_|github_pat_|glpat-|lin_api_|sntry[su]_|eyJ)`)
)

// warnOfLiteral warns if a value that has to be a secret is written out, and not given as ${NAME}.
func (d *decoder) warnOfLiteral(at keys, value Template) {
	if value != "" && len(value.Names()) == 0 {
		d.warn(at, "%s", literalSecret)
	}
}

func (d *decoder) warnOfHeaders(at keys, headers map[string]Template) {
	for _, name := range sortedKeys(headers) {
		if seemsSecret(name, string(headers[name])) {
			d.warnOfLiteral(at.to(name), headers[name])
		}
	}
}

func seemsSecret(name, value string) bool {
	return secretName.MatchString(name) || secretValue.MatchString(value)
}

func (d *decoder) warnOfURL(at keys, address Template) {
	// A URL cannot have braces everywhere that a template can, so each secret becomes digits, which fit in a port too.
	const filler = "48271"
	text := reference.ReplaceAllString(string(address), filler)
	u, err := url.Parse(text)
	if err != nil {
		return
	}
	if u.Scheme == "http" && !IsLoopbackURL(text) {
		d.warn(at,
			"is http:// to another host, so its tokens and all that is sent can be read on the way; use https://")
	}
	password, _ := u.User.Password()
	suspects := []string{password}
	for name, values := range u.Query() {
		if seemsSecret(name, values[0]) {
			suspects = append(suspects, values[0])
		}
	}
	isLiteral := func(value string) bool { return value != "" && !strings.Contains(value, filler) }
	if slices.ContainsFunc(suspects, isLiteral) {
		d.warn(at, "%s", literalSecret)
	}
}

// shortestID is the length of Slack's oldest ids. Those may be all letters, but every longer one has a digit.
const shortestID = 9

// warnOfID warns of a value that has the characters of a Slack id and cannot be one, such as a name in capitals.
func (d *decoder) warnOfID(at location, value any) {
	switch value.(type) {
	case ChannelID, UserID, GroupID, Approver, BotID:
	default:
		return
	}
	id := fmt.Sprint(value)
	if len(id) < shortestID || len(id) > shortestID && !strings.ContainsAny(id, "0123456789") {
		d.warnAt(at,
			"cannot be one of Slack's ids, so it matches nothing there; copy the whole id from Slack, not the name")
	}
}
