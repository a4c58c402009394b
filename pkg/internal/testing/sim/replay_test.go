package sim

import (
	"flag"
	"slices"
	"strings"
	"testing"
)

var replays = flag.Uint64("replays", 0, "play this many more seeds of each kind twice, from -first on")

// kinds has each way to play a seed. Its fixed seeds include those whose goroutines once raced.
var kinds = []struct {
	name  string
	play  func(*testing.T, uint64) *oracle
	every uint64
	fixed []uint64
}{
	{"plain", traced, 1, []uint64{1, 2, 3, 4, 5, 80}},
	{"sign-ins", traced, signInsEvery, []uint64{600, 984, 2736}},
	{"repairs", func(t *testing.T, seed uint64) *oracle { return playWreck(t, seed, true) }, 1, []uint64{1}},
	{"executions", func(t *testing.T, seed uint64) *oracle {
		return play(t, seed, variant{trace: true, more: (*sim).execute})
	}, 1, []uint64{1}},
}

func traced(t *testing.T, seed uint64) *oracle { return play(t, seed, variant{trace: true}) }

func TestASeedReplays(t *testing.T) {
	for _, kind := range kinds {
		t.Run(kind.name, func(t *testing.T) {
			seeds := slices.Clone(kind.fixed)
			for n := range *replays {
				seeds = append(seeds, (*first+n)*kind.every)
			}
			for _, seed := range seeds {
				if a, b := parting(kind.play(t, seed).trace, kind.play(t, seed).trace); a != b {
					t.Errorf("seed %d ran two ways:\n%s\nand\n%s", seed, a, b)
				}
			}
		})
	}
}

// parting returns the lines around the first difference of two traces, or nothing if they have none.
func parting(a, b []string) (string, string) {
	for i := range max(len(a), len(b)) {
		if i >= min(len(a), len(b)) || a[i] != b[i] {
			around := func(trace []string) string { return strings.Join(trace[max(i-3, 0):min(i+3, len(trace))], "\n") }
			return around(a), around(b)
		}
	}
	return "", ""
}
