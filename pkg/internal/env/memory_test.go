package env

import (
	"math"
	"runtime/debug"
	"testing"
)

func TestTheRuntimeIsToldTheFunctionsSize(t *testing.T) {
	const none = math.MaxInt64
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(none))
	for _, c := range []struct {
		size, own string
		wantMiB   int64
	}{
		{"512", "", 281}, {"10240", "", 5632},
		{"512", "400MiB", none >> 20}, {"", "", none >> 20}, {"0", "", none >> 20}, {"much", "", none >> 20},
	} {
		env := map[string]string{"AWS_LAMBDA_FUNCTION_MEMORY_SIZE": c.size, "GOMEMLIMIT": c.own}
		limitMemory(func(name string) string { return env[name] })
		if got := debug.SetMemoryLimit(none) >> 20; got != c.wantMiB {
			t.Errorf("%v gave a limit of %d MiB, want %d", env, got, c.wantMiB)
		}
	}
}
