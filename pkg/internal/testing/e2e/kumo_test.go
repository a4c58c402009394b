package e2e

import (
	"crypto/rand"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sivchari/kumo"

	"github.com/baton-agent/baton/pkg/batontest"
	"github.com/baton-agent/baton/pkg/internal/state"
	"github.com/baton-agent/baton/pkg/internal/testing/moto"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
	"github.com/baton-agent/baton/pkg/internal/wake"
)

var kumoURL = sync.OnceValue(func() string { return kumo.NewServer().URL })

// onKumo gives a test a deployment in real time, whose store is the SDK and the emulator.
func onKumo(t *testing.T, s setup) *rig {
	cfg := moto.Config(kumoURL())
	made, err := batontest.Provision(t.Context(), cfg, "t"+strings.ToLower(rand.Text()))
	must(t, err)
	s.Store, s.NoHeartbeat, s.Patience = state.NewAWS(cfg, made.Table, made.Bucket), true, 2*time.Minute
	return newRig(t, s)
}

func TestFiveMegabyteResultOnKumo(t *testing.T) {
	r := onKumo(t, setup{
		Options: withTools(bulky(5 << 20)), model: using("dump"),
		yaml: "models: {auto: {context_window: 9000000}}\nagents: {default: {limits: {tool_result_bytes: 6000000}}}",
	})
	th := r.mention("go")
	th.awaitPosts(1)
	th.wantPosts("Done")
	if asked := r.lastAsked(); len(asked) < 5<<20 || !strings.Contains(asked, "x the end") {
		t.Errorf("the model got %d bytes", len(asked))
	}
}

func TestLogOfMoreThanAMegabyteOnKumo(t *testing.T) {
	r := onKumo(t, setup{Options: withTools(bulky(60000)), model: looping(19, "dump"), yaml: "models: {auto: {context_window: 9000000}}"})
	th := r.mention("go")
	th.awaitPosts(1)
	r.Await("the release", r.Idle)
	if size := len(th.stored()); size < 1<<20 {
		t.Fatalf("the log has %d bytes", size)
	}
	equal(t, "steps read back", th.turn(1).Steps, 39)
}

func TestTwentyWakesOnKumo(t *testing.T) {
	r := onKumo(t, setup{})
	th, e := r.unsent("go")
	for range 20 {
		r.Deliver(e[0])
		r.wake(wake.Sign(world.WakeKey, th.ID(), time.Now()))
	}
	th.awaitPosts(1)
	r.Await("the queue to drain", func() bool { return r.Idle() && r.Queue.Len() == 0 })
	th.wantPosts("Answer 1")
	equal(t, "model calls", len(r.asked()), 1)
}
