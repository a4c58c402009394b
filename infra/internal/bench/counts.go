package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/baton-agent/baton/pkg/batontest"
)

const question = "Where do we keep the spare keys?"

func (b bench) acknowledgement(ctx context.Context) (rows []row) {
	b.with(ctx, setup{metered: true}, func(r *rig) {
		before := func(e batontest.SlackEvent) int {
			r.meter.take()
			check(r.deliver(e))
			defer r.send()
			return r.meter.count()
		}
		thread, mention := r.slack.Mention(channel, "", person, question)
		_, reply := r.slack.Say(channel, thread, person, "And the stapler?")
		_, chatter := r.slack.Say(channel, "", person, "Lunch, anyone?")
		plain, lookedUp, ignored := before(mention[0]), before(reply[0]), before(chatter[0])
		rows = []row{{
			"AWS requests before Slack's acknowledgement", "3; 4 with a look-up of the thread; 0 to ignore an event",
			fmt.Sprintf("%d; %d; %d", plain, lookedUp, ignored), plain <= 3 && lookedUp <= 4 && ignored == 0,
		}}
	})
	return rows
}

func cost(what string, u usage, requests, writeUnits int) row {
	return row{
		what, fmt.Sprintf("%d requests, %d write units", requests, writeUnits),
		fmt.Sprintf("%d requests (%d to SQS), %d write units, %d read units",
			u.requests, u.queued, u.writeUnits, u.readUnits),
		u.requests <= requests && u.writeUnits <= writeUnits,
	}
}

func (b bench) plainTurns(ctx context.Context) (rows []row) {
	b.with(ctx, setup{metered: true}, func(r *rig) {
		first := r.ask("", question)
		next := r.ask(first.thread, question)
		b.trace("a direct message", first.requests)
		rows = append(rows,
			cost("A plain DM turn, event to release", total(first.requests), 15, 20),
			cost("The next turn in that thread", total(next.requests), 15, 20))

		thread, opening := r.slack.Mention(channel, "", person, question)
		r.send(opening...)
		rows = append(rows,
			cost("A mention with its twin event, in the worst order", b.twins(r, ""), 21, 26),
			cost("The same in a thread that has had a turn", b.twins(r, thread), 21, 26))
	})
	return rows
}

// twins returns the most that a mention costs in a thread or, given "", at the top of the channel. Either event may be
// the first, and the second comes before the worker does or after it has left.
func (b bench) twins(r *rig, thread string) (worst usage) {
	for order := range 4 {
		ts, twins := r.slack.Mention(channel, thread, person, question)
		if order%2 == 1 {
			slices.Reverse(twins)
		}
		root := cmp.Or(thread, ts)
		before := len(r.answers(channel, root))
		r.meter.take()
		if order < 2 {
			r.send(twins...)
		} else {
			r.send(twins[0])
			r.send(twins[1])
		}
		require(len(twins) == 2 && len(r.answers(channel, root)) == before+1,
			"a mention with its twin did not get exactly one answer")
		requests := r.meter.take()
		b.trace(fmt.Sprint("a mention, in order ", order), requests)
		u := total(requests)
		worst = usage{
			requests: max(worst.requests, u.requests), queued: max(worst.queued, u.queued),
			writeUnits: max(worst.writeUnits, u.writeUnits), readUnits: max(worst.readUnits, u.readUnits),
		}
	}
	return worst
}

// steps runs a turn with about n steps: a model call and a tool call in each round, and then the answer.
func (r *rig) steps(n, resultBytes int) turn {
	r.model.follow(script{calls: n / 2, bytes: resultBytes, tool: "search"})
	t := r.ask("", question)
	require(r.model.called.Load() == int64(n/2+1), "a turn of %d steps made %d model calls", n, r.model.called.Load())
	return t
}

func (b bench) longTurn(ctx context.Context) (rows []row) {
	const few, many, resultBytes = 20, 200, 200
	b.with(ctx, setup{metered: true, tools: true}, func(r *rig) {
		short := r.steps(few, resultBytes).requests
		b.trace("20 steps", short)
		small, large := total(short), total(r.steps(many, resultBytes).requests)
		each := func(a, b int) float64 { return float64(b-a) / (many - few) }
		writes, reads := each(small.writes, large.writes), each(small.reads, large.reads)
		growth := float64(large.bytesWritten) / float64(small.bytesWritten)
		// On a slow machine, a read of the short turn can pass for a timed poll. That must not count against the long
		// turn.
		leastReads := each(small.reads+small.timed, large.reads)
		rows = []row{{
			"Each further step", "1 write and its share of audit rows and checkpoints; 1 read",
			fmt.Sprintf("%.2f writes (%.1f units), %.2f reads",
				writes, each(small.writeUnits, large.writeUnits), reads),
			writes <= 1.05 && leastReads <= 1 && large.queued == small.queued,
		}, {
			"Bytes written by 200 steps, against 20", "linear",
			fmt.Sprintf("%d KB against %d KB: %.1f times", large.bytesWritten/1000, small.bytesWritten/1000, growth),
			growth <= 1.2*many/few,
		}}
	})
	return rows
}

func (b bench) idleHeartbeat(ctx context.Context) (rows []row) {
	const few = 100
	b.with(ctx, setup{metered: true}, func(r *rig) {
		head := r.head(r.ask("", question).thread)
		r.clone(head, 1, few)
		small := r.beat()
		r.clone(head, few, b.idle)
		large := r.beat()
		rows = []row{{
			fmt.Sprintf("A heartbeat with %d idle conversations, and with %s", few, commas(b.idle)),
			"the same requests",
			fmt.Sprintf("%d and %d requests, which read %d and %d bytes",
				small.requests, large.requests, small.bytesRead, large.bytesRead),
			small == large && large.requests > 0 && r.send() == 0,
		}}
	})
	return rows
}

func (r *rig) head(thread string) item {
	key := item{"pk": {S: new("c#slack:" + dm + ":" + thread)}, "sk": {S: new("head")}}
	head := must(r.meter.items(r.ctx, []item{key}))[0]
	require(head.text("dueKey") != "", "an idle conversation should be due at the end of its retention")
	return head
}

// clone makes copies of a head, as conversations with the numbers from first up to last.
func (r *rig) clone(head item, first, last int) {
	const batch = 25
	for ; first < last; first += batch {
		var writes []any
		for n := first; n < min(first+batch, last); n++ {
			copied := maps.Clone(head)
			for _, name := range []string{"pk", "dueKey", "recentKey"} {
				value := copied[name]
				value.S = new(head.text(name) + strconv.Itoa(n))
				copied[name] = value
			}
			writes = append(writes, map[string]any{"PutRequest": map[string]any{"Item": copied}})
		}
		check(r.meter.call(r.ctx, "BatchWriteItem", map[string]any{
			"RequestItems": map[string]any{r.resources.Table: writes},
		}, new(any)))
	}
}

// waiting shows that nothing is left that could cost: no wake in the queue, and nothing for the heartbeat to find.
func (b bench) waiting(ctx context.Context) (rows []row) {
	b.with(ctx, setup{metered: true, tools: true}, func(r *rig) {
		idle := r.beat()
		r.model.follow(script{calls: 1, bytes: 10, tool: "shred"})
		thread, events := r.slack.Say(dm, "", person, question)
		r.send(events...)
		requests := r.beat().requests - idle.requests
		invocations := r.queued()
		rows = []row{{
			"A turn that waits for a person", "no requests, no invocations",
			fmt.Sprintf("%d requests, %d invocations", requests, invocations), requests == 0 && invocations == 0,
		}}
		posts := r.slack.BotPosts(dm, thread)
		card := slices.IndexFunc(posts, func(m batontest.SlackMessage) bool { return len(m.Buttons) > 0 })
		require(card >= 0, "the turn did not ask for an approval")
		had := len(r.answers(dm, thread))
		r.send(must(r.slack.Click(posts[card], person, "Approve"))...)
		require(len(r.answers(dm, thread)) == had+1, "the turn did not go on after its approval")
	})
	return rows
}

// queued counts every wake in the queue: visible, delayed or hidden.
func (r *rig) queued() (n int) {
	out := must(r.queue.Client.GetQueueAttributes(r.ctx, &sqs.GetQueueAttributesInput{
		QueueUrl: &r.resources.QueueURL, AttributeNames: []types.QueueAttributeName{types.QueueAttributeNameAll},
	}))
	for _, kind := range []string{"", "Delayed", "NotVisible"} {
		n += must(strconv.Atoi(out.Attributes["ApproximateNumberOfMessages"+kind]))
	}
	return n
}

// byTheSecond compares a turn whose model takes ten seconds with one whose model takes none, on the default lease.
func (b bench) byTheSecond(ctx context.Context) (rows []row) {
	const thinks = 10500 * time.Millisecond
	b.with(ctx, setup{metered: true, lease: 10 * time.Second}, func(r *rig) {
		quick := total(r.ask("", question).requests)
		r.model.follow(script{thinks: thinks})
		slow := total(r.ask("", question).requests)
		renewals := slow.queued - quick.queued
		rows = []row{{"Paid by the second: 10 s of a step",
			"", fmt.Sprintf("%d looks for a stop or a pause; %d renewals, of %d requests and %d write units in all",
				slow.timed+slow.reads-quick.reads, renewals,
				renewals+slow.writes-quick.writes, slow.writeUnits-quick.writeUnits), true}}
	})
	return rows
}

// besides measures what a turn takes apart from its requests to AWS, for the cost model.
func (b bench) besides(ctx context.Context) (rows []row) {
	b.with(ctx, setup{metered: true}, func(r *rig) {
		r.ask("", question)
		r.mu.Lock()
		logged, echoes := r.logged, len(r.echoes)
		r.mu.Unlock()
		calls := len(r.slack.Calls())
		t := r.ask("", question)
		methods := r.slackCallsAfter(calls)
		r.mu.Lock()
		defer r.mu.Unlock()
		rows = []row{
			{"A plain DM turn's calls to Slack", "", methods, true},
			{"What it leaves",
				"", fmt.Sprintf("%.1f KB written, %.1f KB of logs, %d event from Slack about its own post",
					float64(total(t.requests).bytesWritten)/1000, float64(r.logged-logged)/1000, len(r.echoes)-echoes),
				true},
		}
	})
	return rows
}

// mentionCalls lists what a mention at the top of a channel asks of Slack.
func (b bench) mentionCalls(ctx context.Context) (rows []row) {
	b.with(ctx, setup{}, func(r *rig) {
		mention := func() string {
			calls := len(r.slack.Calls())
			thread, events := r.slack.Mention(channel, "", person, question)
			r.send(events...)
			require(len(r.answers(channel, thread)) == 1, "a mention did not get exactly one answer")
			return r.slackCallsAfter(calls)
		}
		mention() // A new worker has yet to look up itself, the person and the channel.
		rows = []row{{"A mention's calls to Slack, at the top of a channel", "", mention(), true}}
	})
	return rows
}

// slackCallsAfter names the methods of all calls to Slack but the first n.
func (r *rig) slackCallsAfter(n int) string {
	var methods []string
	for _, call := range r.slack.Calls()[n:] {
		methods = append(methods, "`"+call.Method+"`")
	}
	slices.Sort(methods)
	return strings.Join(methods, ", ")
}
