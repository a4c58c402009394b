// Package sim is the deterministic simulator. From one seed it makes up people, their requests and a run of bad luck,
// plays them against the real handlers on virtual time, and checks Baton's promises throughout.
//
//	go test ./pkg/internal/testing/sim -run TestSeeds -seeds 100000
//	go test ./pkg/internal/testing/sim -run TestSeeds -seed 1234 -v
package sim
