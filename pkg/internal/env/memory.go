package env

import (
	"math"
	"runtime/debug"
	"strconv"
)

// runtimePercent is the share of a function's memory that the Go runtime aims to stay within. The limit is soft, and
// leaves out the program's code, so the rest is room for those and for one large allocation.
const runtimePercent = 55

// limitMemory tells the garbage collector the function's size. Otherwise it lets the heap grow to twice what is in
// use, and Lambda kills a function that would have fitted. GOMEMLIMIT has the last word.
func limitMemory(getenv func(string) string) {
	mib, err := strconv.ParseInt(getenv("AWS_LAMBDA_FUNCTION_MEMORY_SIZE"), 10, 64)
	if err != nil || mib <= 0 || mib > math.MaxInt32 || getenv("GOMEMLIMIT") != "" {
		return
	}
	debug.SetMemoryLimit(mib << 20 * runtimePercent / 100)
}
