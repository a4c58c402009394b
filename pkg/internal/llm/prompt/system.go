package prompt

import (
	_ "embed" // For the base prompt.
	"strings"

	"github.com/baton-agent/baton/pkg/internal/tools/skill"
)

//go:embed system.md
var base string

// OverAPI follows the system prompt in a conversation that is not in Slack.
const OverAPI = "\n# This conversation\n" +
	"It reaches you over the HTTP API, and not in Slack. There is no thread and nobody to mention, and the " +
	"requester's program shows approvals in its own way. It may also show what you write beside a tool call. " +
	"Always answer.\n"

// System returns the system prompt: the base, the team's instructions and skills, and any notes on unavailable tools.
func System(instructions string, skills []skill.Skill, toolNotes []string) string {
	text := base
	instructions = strings.TrimSpace(instructions)
	if instructions != "" {
		text += "\n# Your team's instructions\n" + instructions + "\n"
	}
	if len(skills) > 0 {
		text += "\n# Your team's skills\nWhen one fits the request, read it with `load_skill` first, and follow it.\n"
	}
	for _, s := range skills {
		text += "- " + s.Name + ": " + s.Description + "\n"
	}
	if len(toolNotes) > 0 {
		text += "\n# Your tools at present\n- " + strings.Join(toolNotes, "\n- ") + "\n"
	}
	return text
}
