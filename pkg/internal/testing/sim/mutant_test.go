package sim

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

var (
	runMutants = flag.Bool("mutants", false, "build the product without each control in turn, and require that the oracle notices")
	mutantName = flag.String("mutant", "", "the control that this binary was built without")
)

// mutant is the product with one control taken out, by replacing one piece of a source file.
type mutant struct {
	file, control, without string
	// change is what must happen in mid-run for that to matter, and violation is what the oracle then says.
	change, violation string
}

var mutants = map[string]mutant{
	"clicks skip admission": {
		file:    "conversation/route.go",
		control: "return d.waits.MightDecide(it.Decision.Wait, it.From)", without: "return false",
		change: "bar a person", violation: "the click of someone who is barred",
	},
	"a removed agent becomes default": {
		file:    "runner/effect/policy.go",
		control: "return conversation.Successor{}", without: "return conversation.Successor{Agent: config.DefaultAgent}",
		change: "remove an agent", violation: "went on as another agent",
	},
	"only its sub-agents and schedules do": {
		file:    "runner/effect/policy.go",
		control: "return conversation.Successor{}",
		without: `return conversation.Successor{Agent: map[string]string{"": config.DefaultAgent}[p.channel]}`,
		change:  "remove an agent", violation: "went on as another agent",
	},
	"a slow look-up counts as not shared": {
		file:    "conversation/authority.go",
		control: "actor.Place.Shared = actor.Place.Shared || clearance.Shared", without: "",
		change: "share a channel", violation: "a tool ran in a shared channel",
	},
}

// TestMutants always checks that each control is still where its mutant expects it. The builds take minutes, so they
// need -mutants.
func TestMutants(t *testing.T) {
	if m, isMutant := mutants[*mutantName]; isMutant {
		requireFound(t, variant{change: &changes{only: m.change}}, m.violation)
		return
	}
	for name, m := range mutants {
		t.Run(name, func(t *testing.T) {
			overlay := m.overlay(t)
			if !*runMutants {
				return
			}
			args := []string{"test", "-vet=off", "-overlay", overlay, "-v", "-run", "^TestMutants$", ".", "-mutant", name}
			out, err := exec.CommandContext(t.Context(), "go", args...).CombinedOutput()
			t.Logf("%s", out)
			if err != nil {
				t.Error(err)
			}
		})
	}
}

// overlay writes the changed source file, and returns the file that tells the go command to build with it.
func (m mutant) overlay(t *testing.T) string {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	original, err := filepath.Abs(filepath.Join("../..", m.file))
	must(err)
	source, err := os.ReadFile(original)
	must(err)
	if n := strings.Count(string(source), m.control); n != 1 {
		t.Fatalf("%s has %q %d times, want once", m.file, m.control, n)
	}
	changed := filepath.Join(t.TempDir(), "mutant.go")
	must(os.WriteFile(changed, []byte(strings.Replace(string(source), m.control, m.without, 1)), 0o600))

	replacements, err := json.Marshal(map[string]any{"Replace": map[string]string{original: changed}})
	must(err)
	overlay := filepath.Join(t.TempDir(), "overlay.json")
	must(os.WriteFile(overlay, replacements, 0o600))
	return overlay
}
