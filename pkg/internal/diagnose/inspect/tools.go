package inspect

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/tools/builtin"
	"github.com/baton-agent/baton/pkg/internal/tools/signin"
	"github.com/baton-agent/baton/pkg/internal/tools/toolbox"
)

// Tool is one of an agent's tools, with the policy that is in force.
type Tool struct {
	Agent    string `json:"agent"`
	Name     string `json:"name"`
	Source   string `json:"source"`
	Approval string `json:"approval"`
	Replay   string `json:"replay"`
	Timeout  string `json:"timeout"`
	Tokens   int    `json:"tokens"`
	Withheld string `json:"withheld,omitempty"`
	// ReachedBy says how requests come to the agent, UsableBy who may then ask for the tool, and ApprovedBy whose click
	// a call needs. They are for people to read, and the last two are empty for a tool that is withheld.
	ReachedBy  string `json:"reachedBy,omitempty"`
	UsableBy   string `json:"usableBy,omitempty"`
	ApprovedBy string `json:"approvedBy,omitempty"`
}

func (w Worker) checkTools(ctx context.Context) []Finding {
	_, findings := w.tools(ctx)
	return findings
}

func (w Worker) tools(ctx context.Context) (tools []Tool, findings []Finding) {
	box, err := toolbox.New(toolbox.Options{
		Config: w.Config, Tools: w.Tools, Natives: new(builtin.Kit).Tools(),
		Secrets: w.Platform.Secrets, HTTPClient: w.Platform.HTTP,
		Accounts: signin.New(w.Platform),
	})
	if err != nil {
		return nil, []Finding{Fail("tools", err.Error(), "Correct the tool's definition in the worker's main.go.")}
	}
	unknown := box.UnknownTools()
	findings = w.toolNameFindings("", unknown)
	for _, agent := range w.agents() {
		d, err := box.Describe(ctx, agent)
		if err != nil {
			findings = append(findings, Fail("tools", err.Error(), "Correct the config."))
			continue
		}
		for _, t := range d.Tools {
			tools = append(tools, w.describe(agent, t))
		}
		for _, s := range d.Servers {
			findings = append(findings, w.serverFinding(ctx, agent, s, d.Tools))
		}
		policies := slices.Concat(w.toolNameFindings(agent, unknown), serverPolicyFindings(agent, d))
		if len(policies) == 0 {
			policies = []Finding{Pass("policies "+agent, "each names a real tool")}
		}
		findings = append(findings, policies...)
	}
	return tools, findings
}

func (w Worker) describe(agent string, t toolbox.ToolInfo) Tool {
	described := Tool{
		Agent: agent, Name: t.Name, Source: t.Source, Approval: t.Approval, Replay: string(t.Replay),
		Timeout: t.Timeout.String(), Tokens: t.Tokens, Withheld: t.WhyNot, ReachedBy: waysIn(w.Config, agent),
	}
	if t.Offered {
		described.UsableBy = usableBy(t)
		described.ApprovedBy = approvedBy(t)
	}
	return described
}

func (w Worker) serverFinding(ctx context.Context, agent string, s toolbox.ServerInfo, tools []toolbox.ToolInfo) Finding {
	check := "mcp " + agent + "/" + s.Name
	switch {
	case s.Disabled:
		return Fail(check, "disabled: "+s.Problem, w.setSecret(w.firstMissing(ctx, w.Config.Agents[agent].MCP[s.Name])))
	case s.Personal && s.Problem != "":
		return Fail(check, s.Problem,
			fmt.Sprintf("Check agents.%s.mcp.%s's url and oauth keys, and that the worker can reach it.",
				agent, s.Name))
	case s.Personal:
		return Pass(check, "each person signs in at %s, so its tools and their policies are not checked", s.Issuer)
	case s.Problem != "":
		return Fail(check, s.Problem,
			fmt.Sprintf("Check agents.%s.mcp.%s's url and token, and that the worker can reach it.", agent, s.Name))
	}
	listed, offered := 0, 0
	for _, t := range tools {
		if t.Source == "mcp:"+s.Name {
			listed++
			if t.Offered {
				offered++
			}
		}
	}
	if offered == 0 {
		return Warn(check, fmt.Sprintf("the model is offered none of its tools (%d)", listed),
			"`baton tools` says why each is withheld.")
	}
	return Pass(check, "the model is offered %d of its tools (%d)", offered, listed)
}

// firstMissing names a secret that a server needs and that is not set.
func (w Worker) firstMissing(ctx context.Context, s *config.Server) string {
	for _, t := range append(slices.Sorted(maps.Values(s.Headers)), s.URL, s.OAuth.ClientSecret) {
		for _, name := range t.Names() {
			if _, err := w.Platform.Secrets.Get(ctx, name); err != nil {
				return name
			}
		}
	}
	return "NAME"
}

func serverPolicyFindings(agent string, d toolbox.Description) []Finding {
	check := "policies " + agent
	var findings []Finding
	for _, u := range d.Unmatched {
		fix := "Correct it or remove it; `baton tools` lists the names."
		if u.Suggestion != "" {
			fix = fmt.Sprintf("Did you mean %q?", u.Suggestion)
		}
		findings = append(findings, Fail(check, fmt.Sprintf("%s: %q matches no tool", u.Key, u.Glob), fix))
	}
	var unchecked []string
	for _, s := range d.Servers {
		if s.Problem != "" {
			unchecked = append(unchecked, s.Name)
		}
	}
	if len(unchecked) > 0 {
		findings = append(findings,
			Warn(check, "not checked for "+strings.Join(unchecked, ", "), "Fix the server, then check again."))
	}
	return findings
}
