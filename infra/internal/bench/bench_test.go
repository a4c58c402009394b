package main

import (
	"os"
	"strings"
	"testing"

	"github.com/baton-agent/baton/infra/internal/emulator"
	"github.com/baton-agent/baton/infra/internal/stack"
	"github.com/baton-agent/baton/pkg/heartbeat"
	"github.com/baton-agent/baton/pkg/ingress"
	"github.com/baton-agent/baton/pkg/worker"
)

// TestMain lets the test binary run as each function.
func TestMain(m *testing.M) {
	switch strings.TrimPrefix(os.Getenv("AWS_LAMBDA_FUNCTION_NAME"), "bench-") {
	case stack.Ingress:
		ingress.Main()
	case stack.Worker:
		worker.Main()
	case stack.Heartbeat:
		heartbeat.Main()
	}
	os.Exit(m.Run())
}

// TestCounts is `make bench` without its times, and with fewer conversations and turns.
func TestCounts(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	aws := emulator.Start()
	t.Cleanup(func() { _ = aws.Close() })
	b := bench{
		emulator: aws.URL, binary: func(string) string { return self },
		idle: 2000, young: 15, old: 40, span: 15, messageBytes: 2000, swing: 0.5,
	}
	for _, m := range counted {
		t.Run(m.name, func(t *testing.T) {
			t.Parallel()
			rows, err := b.run(t.Context(), m)
			if err != nil || len(rows) == 0 {
				t.Fatalf("%d rows: %v", len(rows), err)
			}
			for _, r := range rows {
				if t.Log(r); !r.met {
					t.Fail()
				}
			}
		})
	}
}
