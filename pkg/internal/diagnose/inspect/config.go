package inspect

import (
	"context"
	"strings"

	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/tools/builtin"
	"github.com/baton-agent/baton/pkg/internal/tools/toolbox"
)

// localTools returns a toolbox that can name the built-in and Go tools, and reaches nothing.
func (w Worker) localTools() (*toolbox.Toolbox, error) {
	return toolbox.New(toolbox.Options{Config: w.Config, Tools: w.Tools, Natives: new(builtin.Kit).Tools()})
}

// UnknownTools returns the names in the config that match no built-in tool, and none of the worker's Go tools.
func (w Worker) UnknownTools() (config.UnknownTools, error) {
	box, err := w.localTools()
	if err != nil {
		return nil, err
	}
	return box.UnknownTools(), nil
}

// Unchecked says of a name that it could not be checked, since the worker was not asked.
func Unchecked(u config.UnknownTool) string {
	text := u.Where() + ", which is no built-in tool. It may be one of your Go tools, which only the worker knows"
	if u.Nearest != "" {
		text += ", or a slip for " + u.Nearest
	}
	return text
}

// toolNameFindings reports the unknown names of one agent or, given "", those at the top level.
func (w Worker) toolNameFindings(agent string, unknown config.UnknownTools) []Finding {
	check := strings.TrimSpace("policies " + agent)
	var findings []Finding
	for _, u := range unknown {
		if u.Agent != agent {
			continue
		}
		if w.GoToolsUnknown {
			findings = append(findings,
				Warn(check, Unchecked(u), "Name the worker with --worker PATH, or a deployment with --stack NAME."))
		} else {
			findings = append(findings,
				Fail(check, u.String(), "Correct the config. The worker does not start with it."))
		}
	}
	return findings
}

func (w Worker) checkConfig(context.Context) []Finding {
	var findings []Finding
	for _, warning := range w.Config.Warnings {
		findings = append(findings,
			Warn("config", warning.String(), "Change the config as it says, unless this is meant."))
	}
	return findings
}
