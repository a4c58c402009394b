package prompt

import (
	_ "embed" // For the base prompt.
	"strings"
)

//go:embed system.md
var base string

// System returns the system prompt: the base, the team's instructions, and what is wrong with the tools, if anything.
func System(instructions string, toolNotes []string) string {
	text := base
	if instructions = strings.TrimSpace(instructions); instructions != "" {
		text += "\n# Your team's instructions\n" + instructions + "\n"
	}
	if len(toolNotes) > 0 {
		text += "\n# Your tools at present\n- " + strings.Join(toolNotes, "\n- ") + "\n"
	}
	return text
}
