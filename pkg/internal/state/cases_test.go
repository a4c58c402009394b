package state_test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	"github.com/baton-agent/baton/pkg/internal/conversation/status"
	"github.com/baton-agent/baton/pkg/internal/state"
	"github.com/baton-agent/baton/pkg/internal/wake"
)

const id conversation.ID = "slack:C1:1.1"

func (f fixture) head() state.Head { return got(f.Head(f.ctx, id)) }

func (f fixture) acquire(holder string, now conversation.Time) error {
	_, err := f.Acquire(f.ctx, id, holder, now, now+10)
	return err
}

func checkLease(f fixture) {
	_, err := f.Head(f.ctx, id)
	f.is(err, state.ErrNotFound)
	f.is(f.acquire("a", 100), state.ErrConflict)
	f.ok(f.Announce(f.ctx, id, 90))
	f.same(got(f.Acquire(f.ctx, id, "a", 100, 110)), state.Head{Mail: 1, Due: 90})
	f.same(f.head(), state.Head{Mail: 1, Epoch: 1, Holder: "a", LeaseEnd: 110, Due: 90, Attempts: 1})
	f.is(f.acquire("b", 109), state.ErrConflict)
	f.same(got(f.Acquire(f.ctx, id, "a", 100, 110)).Holder, "a") // A repeat sees a holder, so it must fence.

	f.is(f.Renew(f.ctx, id, state.Update{Holder: "b", Due: 120}), state.ErrConflict)
	f.ok(f.Renew(f.ctx, id, state.Update{Holder: "a", Due: 120, Progress: true}))
	f.same(f.head(), state.Head{Mail: 1, Epoch: 2, Holder: "a", LeaseEnd: 120, Due: 120})
	f.ok(f.acquire("b", 120))
	f.same(f.head().Due, conversation.Time(130))
	f.is(f.Renew(f.ctx, id, state.Update{Holder: "a", Due: 130}), state.ErrConflict)
}

func checkRelease(f fixture) {
	f.ok(f.Announce(f.ctx, id, 90))
	f.ok(f.acquire("a", 100))
	f.ok(f.Announce(f.ctx, id, 101))
	hints := state.Hints{Checkpoint: 7, Agent: "default", Activity: status.Idle, Audience: "C1", ActiveAt: 99}
	u := state.Update{Holder: "a", Progress: true, Hints: &hints}
	f.is(f.Release(f.ctx, id, 1, u), state.ErrConflict)
	f.is(f.Release(f.ctx, id, 2, state.Update{Holder: "b"}), state.ErrConflict)
	f.ok(f.Release(f.ctx, id, 2, u))
	f.same(f.head(), state.Head{Mail: 2, Epoch: 1, Hints: hints})
	f.is(f.Release(f.ctx, id, 2, u), state.ErrConflict)
	f.same(len(got(f.Due(f.ctx, 1000, 10))), 0)

	f.ok(f.acquire("b", 102))
	f.same(got(f.Due(f.ctx, 1000, 10)), []state.Due{{ID: id, At: 112}})
	f.ok(f.Release(f.ctx, id, 2, state.Update{Holder: "b", Due: 500, Hints: &state.Hints{Checkpoint: 9}}))
	f.same(f.head(), state.Head{Mail: 2, Epoch: 2, Attempts: 1, Due: 500, Hints: state.Hints{Checkpoint: 9}})
	f.ok(f.acquire("c", 103))
	f.same(got(f.Due(f.ctx, 1000, 10)), []state.Due{{ID: id, At: 113}})
}

func checkBackOff(f fixture) {
	f.ok(f.Announce(f.ctx, id, 90))
	f.ok(f.acquire("a", 100))
	f.ok(f.BackOff(f.ctx, id, state.Update{Holder: "a", Due: 900, Fault: "f"}))
	f.same(got(f.Acquire(f.ctx, id, "b", 101, 111)),
		state.Head{Mail: 1, Epoch: 1, Holder: "a", Attempts: 1, Due: 900, BackoffUntil: 900, Fault: "f"})
	f.same(f.head().Fault, "")
	f.same(f.head().BackoffUntil, conversation.Time(0))
	f.is(f.BackOff(f.ctx, id, state.Update{Holder: "a", Due: 900}), state.ErrConflict)
}

func checkOneWinner(f fixture) {
	f.ok(f.Announce(f.ctx, id, 90))
	var leases, slots atomic.Int32
	var all sync.WaitGroup
	for i := range 20 {
		all.Go(func() {
			if f.acquire(fmt.Sprint(i), 100) == nil {
				leases.Add(1)
			}
			if f.Append(f.ctx, id, record(1, fmt.Sprint(i))) == nil {
				slots.Add(1)
			}
		})
	}
	all.Wait()
	f.same([]int32{leases.Load(), slots.Load()}, []int32{1, 1})
}

func checkDue(f fixture) {
	var want []state.Due
	for i := range 60 {
		want = append(want, state.Due{ID: conversation.ID(fmt.Sprintf("slack:C1:%02d.1", i)), At: conversation.Time(90 + i/3)})
		f.ok(f.Announce(f.ctx, want[i].ID, want[i].At))
	}
	f.same(got(f.Due(f.ctx, 1000, 100)), want)
	f.same(got(f.Due(f.ctx, 1000, 2)), want[:2])
	f.same(got(f.Due(f.ctx, 100, 100)), want[:33])
}

func message(mailID, text string) conversation.Mail {
	return conversation.Mail{ID: mailID, Kind: mail.KindMessage, SentAt: 1, Message: &mail.Message{Text: text}}
}

func checkMail(f fixture) {
	sent := []conversation.Mail{message("a", "größe"), message("b", strings.Repeat("x", 500<<10))}
	for _, m := range append(sent, message("a", "a twin"), message("b", strings.Repeat("y", 500<<10))) {
		f.ok(state.Deliver(f.ctx, f, id, m, time.UnixMilli(90)))
	}
	f.same(f.head().Mail, int64(4))
	items := got(f.Mailbox(f.ctx, id))
	f.same([]conversation.Mail{got(items[0].Mail(f.ctx, f)), got(items[1].Mail(f.ctx, f))}, sent)
	f.same(len(got(f.Mailbox(f.ctx, id+"0"))), 0)

	for i := range 30 { // More than one batch.
		f.ok(f.PutMail(f.ctx, id, state.MailItem{ID: fmt.Sprint(i), Payload: state.Payload{Body: []byte("{}")}}))
	}
	items = got(f.Mailbox(f.ctx, id))
	f.ok(state.Discard(f.ctx, f, id, items))
	f.ok(state.Discard(f.ctx, f, id, items))
	f.same(len(got(f.Mailbox(f.ctx, id))), 0)
}

func record(seq int64, body string) state.Record {
	return state.Record{
		Seq: seq, Epoch: 3, WriteID: fmt.Sprint("w", seq), Checkpoint: seq == 10, Payload: state.Payload{Body: []byte(body)},
	}
}

func checkLog(f fixture) {
	var want []state.Record
	for seq := range int64(12) {
		want = append(want, record(seq+1, "<größe>"))
		f.ok(f.Append(f.ctx, id, want[seq]))
	}
	f.is(f.Append(f.ctx, id, want[11]), state.ErrConflict)
	f.ok(state.Deliver(f.ctx, f, id, message("a", "hello"), time.UnixMilli(90)))
	f.same(got(f.Log(f.ctx, id, 0)), want)
	log, items, err := f.LogAndMail(f.ctx, id, 9)
	f.ok(err)
	f.same(log, want[8:])
	f.same(len(items), 1)
}

func checkLargeLog(f fixture) {
	for seq := range int64(20) {
		f.ok(f.Append(f.ctx, id, record(seq+1, strings.Repeat("x", 60<<10))))
	}
	f.ok(state.Deliver(f.ctx, f, id, message("a", "hello"), time.UnixMilli(90)))
	log, items, err := f.LogAndMail(f.ctx, id, 0)
	f.ok(err)
	f.same([]int{len(log), len(items)}, []int{20, 1})
}

func checkErase(f fixture) {
	for seq := range int64(30) {
		f.ok(f.Append(f.ctx, id, record(seq+1, "secret")))
	}
	past, future, foreign := state.BlobKey(id, 28, "a"), state.BlobKey(id, 29, "a"), state.BlobKey(id+"0", 1, "a")
	for _, key := range []string{past, future, foreign} {
		f.ok(f.PutBlob(f.ctx, key, []byte("file")))
	}
	for range 2 {
		f.ok(state.Erase(f.ctx, f, id, 29, time.Now()))
	}
	f.same(got(f.Log(f.ctx, id, 28)), []state.Record{{Seq: 28}, record(29, "secret"), record(30, "secret")})
	f.same(got(f.Log(f.ctx, id, 0))[0], state.Record{Seq: 1})
	f.is(f.Append(f.ctx, id, record(5, "from a stalled worker")), state.ErrConflict)
	_, err := f.GetBlob(f.ctx, past)
	f.is(err, state.ErrNotFound)
	f.same(string(got(f.GetBlob(f.ctx, future)))+string(got(f.GetBlob(f.ctx, foreign))), "filefile")
}

func checkSettings(f fixture) {
	f.same(got(f.Paused(f.ctx, "a")), false)
	f.ok(f.SetPaused(f.ctx, "a", true))
	f.same([]bool{got(f.Paused(f.ctx, "a")), got(f.Paused(f.ctx, "b"))}, []bool{true, false})
	f.ok(f.SetPaused(f.ctx, "a", false))
	f.same(got(f.Paused(f.ctx, "a")), false)

	for _, write := range []string{"w1", "w1", "w2"} {
		f.ok(f.AddTally(f.ctx, "day", write, state.Tally{MicroDollars: 1, Tokens: 10}, time.Now().Add(time.Hour)))
	}
	f.same(got(f.Tally(f.ctx, "day")), state.Tally{MicroDollars: 2, Tokens: 20})
}

func checkRepeatedTally(f fixture) {
	bySlot := map[string]string{}
	for i := range 40 {
		slot, _ := state.Receipt(fmt.Sprint(i))
		bySlot[slot] = fmt.Sprint(i)
	}
	f.same(len(bySlot) > 20, true)
	for range 2 { // The repeats come after all the first tries.
		for _, write := range bySlot {
			f.ok(f.AddTally(f.ctx, "day", write, state.Tally{Tokens: 1}, time.Now().Add(time.Hour)))
		}
	}
	f.same(got(f.Tally(f.ctx, "day")), state.Tally{Tokens: int64(len(bySlot))})
}

func checkRows(f fixture) {
	row := func(name, stamp string) state.Row {
		return state.Row{Space: "s", Name: name, Value: "größe " + stamp, Stamp: stamp, Expires: time.Unix(4e9, 0)}
	}
	_, err := f.Row(f.ctx, "s", "a/1")
	f.is(err, state.ErrNotFound)
	f.is(f.SwapRow(f.ctx, row("a/1", "x"), "gone"), state.ErrConflict)
	for range 2 { // Each write may be repeated.
		f.ok(f.SwapRow(f.ctx, row("a/1", "x"), ""))
	}
	f.is(f.SwapRow(f.ctx, row("a/1", "y"), ""), state.ErrConflict)
	for range 2 {
		f.ok(f.SwapRow(f.ctx, row("a/1", "y"), "x"))
	}
	f.is(f.SwapRow(f.ctx, row("a/1", "z"), "x"), state.ErrConflict)
	f.same(got(f.Row(f.ctx, "s", "a/1")), row("a/1", "y"))

	f.ok(f.PutRow(f.ctx, row("a/2", "")))
	f.ok(f.PutRow(f.ctx, row("b/1", "")))
	f.same(got(f.ListRows(f.ctx, "s", "a/", "a/"+state.LastName)), []state.Row{row("a/1", "y"), row("a/2", "")})
	f.ok(f.DeleteRow(f.ctx, "s", "a/1"))
	f.same(len(got(f.ListRows(f.ctx, "s", "", state.LastName))), 2)
}

func checkRecent(f fixture) {
	var rows []state.Listed
	for i := range 6 {
		hints := state.Hints{
			Agent: fmt.Sprint("agent", i%2), Activity: status.Activities[i%3], Audience: "C1", ActiveAt: conversation.Time(100 - i),
		}
		rows = append(rows, state.Listed{ID: conversation.ID(fmt.Sprintf("slack:C1:%d.1", i)), Hints: hints})
		f.ok(f.Announce(f.ctx, rows[i].ID, 1))
		got(f.Acquire(f.ctx, rows[i].ID, "a", 1, 2))
		f.ok(f.Release(f.ctx, rows[i].ID, 1, state.Update{Holder: "a", Hints: &hints}))
	}
	f.same(got(f.Recent(f.ctx, state.Search{Limit: 5})), rows[:5])
	f.same(got(f.Recent(f.ctx, state.Search{
		Limit: 5, Activities: status.Activities[:2], Since: 97, Match: func(row state.Listed) bool { return row.Agent == "agent1" },
	})), []state.Listed{rows[1], rows[3]})
}

func checkQueue(f fixture) {
	messages := make([]wake.Message, 12) // More than one batch.
	for i := range messages {
		messages[i].Body = fmt.Sprint(i)
	}
	f.ok(f.queue.Send(f.ctx, messages...))
	f.same(got(f.queue.Depth(f.ctx)), 12)
	receipts := map[string]string{}
	for range messages {
		body, receipt := f.receive()
		receipts[body] = receipt
	}
	f.same([]int{len(receipts), got(f.queue.Depth(f.ctx))}, []int{12, 0})
	f.ok(f.queue.Hide(f.ctx, receipts["7"], 100*time.Millisecond))
	body, _ := f.receive()
	f.same(body, "7")
}

func checkDelay(f fixture) {
	f.ok(f.queue.Send(f.ctx, wake.Message{Body: "longer than SQS allows", Delay: time.Hour}))
	f.ok(f.queue.Send(f.ctx, wake.Message{Body: "soon", Delay: time.Second}))
	body, _ := f.receive()
	f.same(body, "soon")
	f.same(got(f.queue.Depth(f.ctx)), 0)
}
