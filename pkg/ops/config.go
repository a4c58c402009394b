package ops

import (
	"maps"
	"slices"

	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/skill"
)

// ConfigSummary says what a valid config holds.
type ConfigSummary struct {
	Agents []string `json:"agents"`
	// Secrets names those that the config's servers and models need.
	Secrets []string `json:"secrets"`
	// APISecrets names those that its API keys need.
	APISecrets []string `json:"apiSecrets,omitempty"`
}

// CheckConfig reads a config file as the functions will, and calls nothing. Its error has one line for each mistake.
func CheckConfig(path string) (ConfigSummary, error) {
	c, err := config.Load(path)
	if err == nil {
		_, err = skill.Load(c.Dir)
	}
	if err != nil {
		return ConfigSummary{}, err
	}
	return ConfigSummary{Agents: slices.Sorted(maps.Keys(c.Agents)), Secrets: append([]string{}, c.Secrets()...), APISecrets: c.APISecrets()}, nil
}
