package config

import (
	"fmt"
	"regexp"
	"slices"
)

var originPattern = regexp.MustCompile(`^(\*|https?://([a-z0-9.-]+|\[[0-9a-f:]+\])(:\d{1,5})?)$`)

func (d *decoder) checkAPI(c *Config) {
	for i, k := range c.APIKeys {
		at := keys{"api_keys", fmt.Sprint(i)}
		if k.Project != "" {
			d.checkName(at.to("project"), k.Project)
		}
		d.checkAgentName(c, at.to("agent"), k.Agent)
		if j := slices.IndexFunc(c.APIKeys, func(o APIKey) bool { return o.Key == k.Key }); j < i {
			d.reject(at.to("key"), "is the same as api_keys.%d.key; give each its own secret", j)
		}
	}
	for i, origin := range c.API.CORSOrigins {
		if !originPattern.MatchString(origin) {
			d.reject(keys{"api", "cors_origins", fmt.Sprint(i)},
				"is not an origin; write it as https://app.example.com, in lower case and with no path, or as '*'")
		}
	}
}

// APISecrets lists, sorted, the secrets that the API function needs.
func (c *Config) APISecrets() []string {
	var names []string
	for _, k := range c.APIKeys {
		names = append(names, k.Key.Names()...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
