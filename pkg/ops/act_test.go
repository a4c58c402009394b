package ops

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/testing/memstore"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
)

func TestStopEndsATurnWhateverThisMachinesClockSays(t *testing.T) {
	run(t, world.Options{}, func(r *rig) {
		id := r.mention("C1", "U1", "slowly 2m")
		time.Sleep(time.Second)
		r.now = func() time.Time { return time.Now().Add(-time.Minute) }
		must(r.Stop(r.ctx, id))
		r.Settle()
		r.wantWhy(id, "stopped by an operator")
		r.wantError(ErrRefused)(r.Stop(r.ctx, id))
		r.wantError(ErrRefused)(r.Resume(r.ctx, id, 0))
		r.now = time.Now
		must(r.Resume(r.ctx, id, 1))
		r.Settle()
		r.equal(r.timeline(id).Spans[2].Outcome, "cancelled")
		r.wantSpans(id, "note", "stopped", "answered")
	})
}

func TestBlockedConversationsAreListedAndResumed(t *testing.T) {
	run(t, world.Options{}, func(r *rig) {
		fine := r.mentionAndWait("hello")
		r.outOfQuota.Store(true)
		id := r.mentionAndWait("hello")
		r.wantWhy(id, "blocked: quota_limited (")
		list := func(f Filter) (ids []string) {
			for _, c := range must(r.Conversations(r.ctx, f)) {
				ids = append(ids, c.ID)
			}
			return ids
		}
		r.equal(list(Filter{Stages: []string{"blocked", "blocked"}}), "["+id+"]")
		r.equal(list(Filter{}), "["+id+" "+fine+"]")
		r.equal(list(Filter{Agent: "other"}), "[]")
		r.wantError(ErrInvalid)(r.Conversations(r.ctx, Filter{Stages: []string{"stuck"}}))
		r.outOfQuota.Store(false)
		must(r.Resume(r.ctx, id, 0))
		r.Settle()
		r.wantWhy(id, "It answered.")
	})
}

func TestDecisionsAreAudited(t *testing.T) {
	run(t, world.Options{}, func(r *rig) {
		began, input := time.Now(), `{"note":"`+strings.Repeat("x", 3000)+`"}`
		first := r.mentionAndWait("call guarded " + input)
		r.wantWhy(first, "approval of guarded by U1 (wait 1")
		for _, s := range r.timeline(first).Spans {
			if s.Kind == "wait" && s.Text != input {
				t.Errorf("the approval shows %d of %d bytes", len(s.Text), len(input))
			}
		}
		r.wantError(ErrNotFound)(r.Approve(r.ctx, first, 2))
		must(r.Approve(r.ctx, first, 1))
		r.Settle()
		r.wantError(ErrRefused)(r.Deny(r.ctx, first, 1, ""))

		time.Sleep(2 * day)
		second := r.mention("C2", "U2", "call guarded {}")
		r.Settle()
		must(r.Deny(r.ctx, second, 1, "not today"))
		r.Settle()
		r.equal(r.runs.Load(), "1")
		audit := func(f AuditFilter) (rows []string) {
			for _, a := range must(r.Audit(r.ctx, f)) {
				rows = append(rows, a.Requester+" "+a.Outcome)
			}
			return rows
		}
		all := Period{Since: began}
		r.equal(audit(AuditFilter{Period: all, Person: must(r.principal(r.ctx))}), "[U1 approved U1 ok U2 denied]")
		r.equal(audit(AuditFilter{Period: all, Person: "U2"}), "[U2 denied]")
		r.equal(audit(AuditFilter{Period: all, Tool: "pay"}), "[]")
		r.equal(audit(AuditFilter{Period: Period{Since: began, Until: began.Add(day)}}), "[U1 approved U1 ok]")
		r.wantError(ErrInvalid)(r.Audit(r.ctx, AuditFilter{}))
	})
}

func TestUsageCountsEachCallOnce(t *testing.T) {
	run(t, world.Options{}, func(r *rig) {
		r.mentionAndWait("too early") // With no script, the demo model takes three calls.
		time.Sleep(time.Hour)
		since := time.Now()
		r.mention("C2", "U2", "hello")
		r.mentionAndWait(`call spawn_agent {"task": "look"}`)
		u := must(r.Usage(r.ctx, Period{Since: since}))
		r.equal([]any{u.Conversations, u.Total.Calls, u.Total.Cost.InputTokens}, "[3 8 8000]")
		r.equal(u.People, "[{U1 u1 5 {5000 500 0 0 0.01 false false}} {U2 u2 3 {3000 300 0 0 0.006 false false}}]")
		r.equal([]any{u.Channels[0].ID, u.Channels[1].ID, u.Agents[0].ID, u.Agents[0].Calls}, "[C1 C2 default 8]")
		r.equal(must(r.Usage(r.ctx, Period{Since: since.Add(-day), Until: since})).Total.Calls, "3")
	})
}

func TestExportAndForgetCoverSubAgents(t *testing.T) {
	run(t, world.Options{}, func(r *rig) {
		id := r.mentionAndWait(`call spawn_agent {"task": "a secret task"}`)
		export := func(id string) string {
			var out bytes.Buffer
			r.equal(r.Export(r.ctx, id, &out), "<nil>")
			return out.String()
		}
		child := string(must(r.family(r.ctx, conversation.ID(id)))[1])
		if !strings.Contains(export(id), `{"conversation":"`+child+`","entry":1,`) || !strings.Contains(export(child), "a secret task") {
			t.Errorf("the export lacks the child:\n%s", export(id))
		}
		must(r.Forget(r.ctx, id))
		r.Settle()
		if left := export(id) + export(child); strings.Contains(left, "secret") {
			t.Errorf("this is left:\n%s", left)
		}
		r.wantWhy(id, "It was forgotten.")
		r.wantSpans(id, "mail note", "forgotten")
	})
}

func (r *rig) damage(id string, seq int64, body string) {
	record := must(r.Store.Log(r.ctx, conversation.ID(id), seq))[0]
	record.Body = []byte(body)
	r.Store.(*memstore.Store).Overwrite(conversation.ID(id), record)
}

func TestADamagedConversationIsExplainedAndRepaired(t *testing.T) {
	run(t, world.Options{}, func(r *rig) {
		id := r.mentionAndWait("call pay {}")
		r.wantError(ErrRefused)(r.Diagnose(r.ctx, id))
		r.damage(id, 3, `{"v":2}`)
		r.equal(must(r.Diagnose(r.ctx, id)).Newer, "true")
		r.damage(id, 3, "\xff")
		r.wantWhy(id, "entry 3: corrupt")
		r.wantError(ErrRefused)(r.Stop(r.ctx, id))
		r.equal(must(r.Usage(r.ctx, Period{Since: time.Now().Add(-day)})).Unreadable, "["+id+"]")
		d := must(r.Diagnose(r.ctx, id))
		r.equal([]any{d.Newer, d.LastGood}, "[false 2]")
		must(r.Repair(r.ctx, d))
		r.Settle()
		r.wantSpans(id, "note", "unreadable", "repaired", "failed")
		r.equal([]any{r.timeline(id).Unreadable, r.runs.Load()}, "[ 1]")
	})
}

func TestSchedules(t *testing.T) {
	run(t, world.Options{}, func(r *rig) {
		thread := r.mentionAndWait(`call schedule_create {"prompt": "call pay {}", "every": "6h"}`)
		only := func() Schedule { return must(r.Schedules(r.ctx))[0] }
		change := func(action string) {
			must(r.ChangeSchedule(r.ctx, only().ID, action))
			r.Settle()
		}
		r.wantError(ErrRefused)(r.ChangeSchedule(r.ctx, thread, "run"))
		r.wantError(ErrRefused)(r.Forget(r.ctx, only().ID))
		change("run")
		change("pause")
		time.Sleep(day)
		r.equal([]any{only().Owner, only().Paused, only().LastResult, r.runs.Load()}, "[U1 true reported 1]")

		r.damage(only().ID, 2, "{") // The run and the pause are lost, and it must not start running again by itself.
		must(r.Repair(r.ctx, must(r.Diagnose(r.ctx, only().ID))))
		time.Sleep(day)
		r.equal([]any{only().Paused, r.runs.Load()}, "[true 1]")
		r.wantSpans(thread, "post", "notice posted", "reply posted", "reply posted", "notice posted")
		change("resume")
		time.Sleep(6 * time.Hour)
		change("delete")
		r.equal([]any{must(r.Schedules(r.ctx)), r.runs.Load()}, "[[] 2]")
	})
}

func TestAskStreamsAndTakesBackWhatACrashLost(t *testing.T) {
	run(t, world.Options{}, func(r *rig) {
		r.writesSlowly.Store(true)
		r.killOnce(func(c *world.Call) bool { return c.Logs("turn_answered") })
		id, mail, err := r.Ask(r.ctx, Request{Text: "call guarded {}"})
		r.equal(err, "<nil>")
		text, pieces, discards := "", 0, 0
		reply := must(r.Follow(r.ctx, id, mail, func(u Update) (err error) {
			text += u.Text
			if u.Text != "" {
				pieces++
			} else if u.Discard {
				text, discards = "", discards+1
			} else if u.Span.Kind == "wait" && u.Span.End.IsZero() {
				_, err = r.Approve(r.ctx, id, u.Span.Wait)
			}
			return err
		}))
		if reply.Turn.Ending != "answered" || text != reply.Text || pieces < 4 || discards != 1 || r.runs.Load() != 1 {
			t.Errorf("%d pieces and %d discards made %q, for %+v", pieces, discards, text, reply)
		}

		r.outOfQuota.Store(true)
		_, mail, _ = r.Ask(r.ctx, Request{Text: "more", Conversation: id})
		reply = must(r.Follow(r.ctx, id, mail, func(Update) error { return nil }))
		r.equal([]any{reply.Turn.ID, reply.Turn.Stage, reply.Text}, "[2 blocked ]")
		for _, bad := range []Request{
			{Text: " "}, {Text: "\xff"}, {Text: strings.Repeat("x", MaxRequest+1)}, {Text: "hi", Conversation: "slack:C1:1.1"},
		} {
			_, _, err := r.Ask(r.ctx, bad)
			r.wantError(ErrInvalid)(nil, err)
		}
	})
}
