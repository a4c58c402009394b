package ops

import (
	"context"
	"maps"
	"slices"

	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/diagnose/inspect"
	"github.com/baton-agent/baton/pkg/internal/tools/skill"
)

// ConfigSummary says what a valid config holds.
type ConfigSummary struct {
	Agents []string `json:"agents"`
	// Secrets names those that the config's servers and models need.
	Secrets []string `json:"secrets"`
	// APISecrets names those that its API keys need.
	APISecrets []string `json:"apiSecrets,omitempty"`
	// Warnings has one line for each thing that is valid and probably a mistake.
	Warnings []string `json:"warnings,omitempty"`
}

// CheckConfig reads a config file as the functions will, and calls nothing. Its error has one line for each mistake.
// It cannot know a worker's Go tools, so a name that is no built-in tool's is only a warning.
func CheckConfig(path string) (ConfigSummary, error) {
	return Local{Path: path}.Check(context.Background())
}

// Check is [CheckConfig], but with a Worker it is an error for a policy to name no Go or built-in tool. The worker is
// asked only if the config has a name that no built-in tool explains.
func (l Local) Check(ctx context.Context) (ConfigSummary, error) {
	c, err := config.Load(l.Path)
	if err == nil {
		_, err = skill.Load(c.Dir)
	}
	if err != nil {
		return ConfigSummary{}, err
	}
	unchecked, err := l.checkToolNames(ctx, c)
	if err != nil {
		return ConfigSummary{}, err
	}
	summary := ConfigSummary{
		Agents: slices.Sorted(maps.Keys(c.Agents)), Secrets: append([]string{}, c.Secrets()...), APISecrets: c.APISecrets(),
	}
	for _, warning := range c.Warnings {
		summary.Warnings = append(summary.Warnings, warning.String())
	}
	for _, name := range unchecked {
		summary.Warnings = append(summary.Warnings, inspect.Unchecked(name)+"; `make check` asks the worker")
	}
	return summary, nil
}

// checkToolNames returns the names that only a worker could vouch for, if there is none to ask.
func (l Local) checkToolNames(ctx context.Context, c *config.Config) (unchecked config.UnknownTools, err error) {
	unknown, err := inspect.Worker{Config: c}.UnknownTools()
	if err != nil || len(unknown) == 0 || l.Worker == "" {
		return unknown, err
	}
	tools, err := inspect.AskForGoTools(ctx, l.Worker)
	if err != nil {
		return nil, err
	}
	unknown, err = inspect.Worker{Config: c, Tools: tools}.UnknownTools()
	if len(unknown) > 0 {
		return nil, unknown
	}
	return nil, err
}
