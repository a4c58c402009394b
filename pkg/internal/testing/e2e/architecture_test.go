package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestTheArchitecturePageShowsARealLog(t *testing.T) {
	page, err := os.ReadFile("../../../../specs/architecture.md")
	must(t, err)
	_, shown, _ := strings.Cut(string(page), "```json\n")
	shown, _, _ = strings.Cut(shown, "```")
	shown = regexp.MustCompile(`\n +`).ReplaceAllString(shown, "") // The page breaks each entry into lines.

	// Times differ from run to run, and the prompt's hash with each change to the prompt.
	varying := regexp.MustCompile(`\d{9,}(\.\d+)?|"prefix":"\w+"`)
	run(t, setup{model: echo}, func(r *rig) {
		var log strings.Builder
		for _, record := range r.ask("hello").records() {
			entry, _, err := record.Entry(r.t.Context(), r.Store)
			must(t, err)
			line, err := entry.Encode()
			must(t, err)
			log.WriteString(string(line) + "\n")
		}
		if varying.ReplaceAllString(shown, "") != varying.ReplaceAllString(log.String(), "") {
			t.Errorf("the page should have this log:\n%s", log.String())
		}
	})
}
