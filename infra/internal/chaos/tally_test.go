package main

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/baton-agent/baton/infra/internal/stack"
	"github.com/baton-agent/baton/pkg/batontest"
)

func TestTallyFindsEachKindOfDamage(t *testing.T) {
	const (
		reply   = `You said: "call bank_charge {"order":"order1"}"`
		unknown = "The outcome of `bank_charge` is unknown, because its worker was lost."
	)
	for name, c := range map[string]struct {
		posts   []string
		charges int
		want    [4]int // Lost, replies doubled, effects doubled, silent.
	}{
		"all is well":                {[]string{reply}, 1, [4]int{}},
		"a notice beside the reply":  {[]string{unknown, reply}, 1, [4]int{}},
		"no effect, with a notice":   {[]string{unknown, reply}, 0, [4]int{}},
		"silence":                    {nil, 0, [4]int{1, 0, 0, 0}},
		"a notice alone":             {[]string{unknown}, 1, [4]int{1, 0, 0, 0}},
		"a reply to another message": {[]string{"You said: order2"}, 1, [4]int{1, 0, 0, 0}},
		"two replies":                {[]string{reply, reply}, 1, [4]int{0, 1, 0, 0}},
		"two effects":                {[]string{reply}, 2, [4]int{0, 0, 1, 0}},
		"the tool never ran":         {[]string{reply}, 0, [4]int{0, 0, 0, 1}},
	} {
		th := thread{orders: []string{"order1"}}
		for _, text := range c.posts {
			th.posts = append(th.posts, batontest.SlackMessage{Text: text})
		}
		tally := count([]thread{th}, map[string]int{"order1": c.charges})
		got := [4]int{len(tally.lost), len(tally.repliesDoubled), len(tally.effectsDoubled), len(tally.silent)}
		if err := tally.verdict(); got != c.want || (err == nil) != (c.want == [4]int{}) {
			t.Errorf("%s: counted %v, want %v; verdict: %v", name, got, c.want, err)
		}
	}
}

func TestReportHoldsRecoveryAgainstTheLease(t *testing.T) {
	var tally tally
	for seconds := 200; seconds > 0; seconds-- {
		tally.recoveries = append(tally.recoveries, time.Duration(seconds)*time.Second)
	}
	want := "p50 100.0 s, p99 198.0 s, max 200.0 s; 188 of 200 over the lease plus 2 s (12s)"
	if got := tally.report(10 * time.Second); !strings.Contains(got, want) {
		t.Errorf("the report lacks %q:\n%s", want, got)
	}
}

func TestRecoveryRunsFromTheSignalToTheTakeover(t *testing.T) {
	w := newWatch()
	at := func(second int64) time.Time { return time.Unix(second, 0) }
	began := func(pid int, conversation string, takeover bool, second int64) {
		w.saw(pid, stack.Record{Msg: stack.SliceBegan, Conversation: conversation, Takeover: takeover}, at(second))
	}

	began(1, "killed", false, 0)
	w.hit(1, at(1))
	began(2, "killed", true, 12)

	began(3, "killed after its slice", false, 0)
	w.saw(3, stack.Record{Msg: stack.SliceEnded, Conversation: "killed after its slice"}, at(1))
	w.hit(3, at(2))
	began(4, "killed after its slice", true, 30)

	began(5, "thawed in time", false, 0)
	w.hit(5, at(1))
	w.thawed(5)
	began(6, "thawed in time", true, 40)

	if diff := cmp.Diff([]time.Duration{11 * time.Second}, w.recoveries()); diff != "" {
		t.Errorf("recoveries (-want +got):\n%s", diff)
	}
}
