package main

import "testing"

// longThread returns the stretches of a whole thread, each made from its number.
func longThread(each func(n int) stretch) (stretches []stretch) {
	for n := range threadTurns / stretchTurns {
		stretches = append(stretches, each(n))
	}
	return stretches
}

func TestBytesMustBeLinear(t *testing.T) {
	level := bytesRow(longThread(func(int) stretch { return stretch{bytes: 250_000} }))
	if !level.met {
		t.Error(level)
	}
	rising := bytesRow(longThread(func(n int) stretch { return stretch{bytes: 250_000 + 10_000*n} }))
	if rising.met {
		t.Error(rising)
	}
}

func TestCheckpointsMustGetRarer(t *testing.T) {
	for _, c := range []struct {
		name string
		// checkpoints is by the number of the stretch.
		checkpoints map[int]int
		met         bool
	}{
		{"rarer", map[int]int{0: 2, 4: 1, 12: 1, 25: 1}, true},
		{"level", map[int]int{0: 1, 10: 1, 20: 1}, false},
		{"more frequent at the end", map[int]int{0: 3, 12: 1, 21: 1, 25: 1}, false},
		{"a storm that eases", map[int]int{0: 17, 12: 1}, false},
	} {
		r := checkpointsRow(longThread(func(n int) stretch { return stretch{checkpoints: c.checkpoints[n]} }))
		if r.met != c.met {
			t.Errorf("%s: %s", c.name, r)
		}
	}
}
