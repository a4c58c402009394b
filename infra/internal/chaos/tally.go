package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/baton-agent/baton/pkg/batontest"
)

// margin is how long after the lease's length a turn should have been taken over.
const margin = 2 * time.Second

// thread is what was asked in one conversation, and the bot's replies and notices there.
type thread struct {
	channel, ts string
	orders      []string
	posts       []batontest.SlackMessage
}

// answers matches a reply to an order. The demo model quotes its request, and no notice does.
func answers(order string) func(batontest.SlackMessage) bool {
	return func(m batontest.SlackMessage) bool { return strings.Contains(m.Text, order) }
}

func saysUnknown(m batontest.SlackMessage) bool {
	return strings.HasPrefix(m.Text, "The outcome of") && strings.Contains(m.Text, "is unknown")
}

// tally is the outcome of a run.
type tally struct {
	conversations, messages, effects, unknown int
	// These list orders. A silent one was answered with no effect, and with no notice that its outcome is unknown.
	lost, repliesDoubled, effectsDoubled, silent []string

	signals             signals
	removed             int
	recoveries, answers []time.Duration
}

func count(threads []thread, charges map[string]int) tally {
	t := tally{conversations: len(threads)}
	for _, th := range threads {
		notices := matching(th.posts, saysUnknown)
		t.unknown += notices
		for _, order := range th.orders {
			t.messages++
			t.effects += charges[order]
			replies := matching(th.posts, answers(order))
			switch {
			case replies == 0:
				t.lost = append(t.lost, order)
			case replies > 1:
				t.repliesDoubled = append(t.repliesDoubled, order)
			}
			switch {
			case charges[order] > 1:
				t.effectsDoubled = append(t.effectsDoubled, order)
			case charges[order] == 0 && replies > 0 && notices > 0:
				notices--
			case charges[order] == 0 && replies > 0:
				t.silent = append(t.silent, order)
			}
		}
	}
	return t
}

func matching(posts []batontest.SlackMessage, match func(batontest.SlackMessage) bool) (n int) {
	for _, post := range posts {
		if match(post) {
			n++
		}
	}
	return n
}

// verdict fails on silent orders too: a tool that never runs is never doubled, which proves nothing.
func (t tally) verdict() error {
	if len(t.lost)+len(t.repliesDoubled)+len(t.effectsDoubled)+len(t.silent) == 0 {
		return nil
	}
	some := func(orders []string) []string { return orders[:min(len(orders), 10)] }
	return fmt.Errorf("failed; the first orders lost: %v, with a doubled reply: "+
		"%v, with a doubled effect: %v, with a missing effect: %v",
		some(t.lost), some(t.repliesDoubled), some(t.effectsDoubled), some(t.silent))
}

func (t tally) report(lease time.Duration) string {
	late := slices.DeleteFunc(slices.Clone(t.recoveries), func(d time.Duration) bool { return d <= lease+margin })
	var b strings.Builder
	row := func(label, format string, values ...any) {
		fmt.Fprintf(&b, "%-17s %s\n", label, fmt.Sprintf(format, values...))
	}
	row("conversations", "%d, with %d messages", t.conversations, t.messages)
	row("SIGKILL", "%d: %d workers, %d ingress", t.signals.kills(), t.signals.workerKills, t.signals.ingressKills)
	row("SIGSTOP, SIGCONT", "%d workers", t.signals.freezes)
	row("messages lost", "%d", len(t.lost))
	row("replies doubled", "%d (%d posts were swept away)", len(t.repliesDoubled), t.removed)
	row("effects doubled", "%d (%d effects, %d notices of an unknown outcome)",
		len(t.effectsDoubled), t.effects, t.unknown)
	row("effects missing", "%d without such a notice", len(t.silent))
	row("recovery", "%s; %d of %d over the lease plus 2 s (%s)",
		spread(t.recoveries), len(late), len(t.recoveries), lease+margin)
	row("time to answer", "%s", spread(t.answers))
	return b.String()
}

// spread gives percentiles by nearest rank.
func spread(times []time.Duration) string {
	if len(times) == 0 {
		return "none"
	}
	sorted := slices.Sorted(slices.Values(times))
	at := func(percent int) float64 { return sorted[(len(sorted)*percent+99)/100-1].Seconds() }
	return fmt.Sprintf("p50 %.1f s, p99 %.1f s, max %.1f s", at(50), at(99), at(100))
}
