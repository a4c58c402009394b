//go:build eval

package e2e

import (
	"os"
	"testing"
)

// TestLiveModel is `make eval`. It calls a real model, which costs money.
func TestLiveModel(t *testing.T) {
	name, m := evalModel(t, os.Getenv)
	t.Log("model:", name)
	each(t, scenarios, func(t *testing.T, play func(*trial)) {
		for _, fault := range evaluate(t, name, m, play) {
			t.Error(fault)
		}
	})
}
