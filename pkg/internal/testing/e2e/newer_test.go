package e2e

import (
	"bytes"
	"errors"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/metrics"
	"github.com/baton-agent/baton/pkg/internal/state"
	"github.com/baton-agent/baton/pkg/internal/testing/memstore"
	"github.com/baton-agent/baton/pkg/tool"
)

// A rollback may meet a field or a name that it does not know, inside an event that it does.
func TestWhatANewerReleaseWrotePausesAConversationAndIsNoDamage(t *testing.T) {
	type change struct{ known, newer string }
	each(t, map[string]change{
		"a field":        {`"routed":{`, `"routed":{"novelty":1,`},
		"a nested field": {`"actor":{`, `"actor":{"novelty":1,`},
		"a route":        {`"route":"turn"`, `"route":"novelty"`},
		"a kind of wait": {`"kind":"approval"`, `"kind":"novelty"`},
		"a kind of post": {`"kind":"card"`, `"kind":"novelty"`},
	}, func(t *testing.T, c change) {
		pay := newProbe("pay", tool.ReplayNever, 0)
		pay.Approval = tool.ApprovalAlways
		run(t, setup{Options: withTools(pay), model: using("pay")}, func(r *rig) {
			th := r.ask("pay the bill")
			records := th.records()
			i := slices.IndexFunc(records, func(record state.Record) bool { return bytes.Contains(record.Body, []byte(c.known)) })
			if i < 0 {
				t.Fatalf("no entry has %s", c.known)
			}
			readable, newer := records[i], records[i]
			newer.Body = bytes.Replace(readable.Body, []byte(c.known), []byte(c.newer), 1)
			store := r.Store.(*memstore.Store)
			store.Overwrite(th.ID(), newer)
			log := th.records()

			th.click(asker, "Approve")
			time.Sleep(2 * time.Hour)
			r.Await("a pause", r.Idle)

			if r.Metric(metrics.UnreadableConversations) == 0 {
				t.Error("the pause was not reported")
			}
			if !reflect.DeepEqual(th.records(), log) {
				t.Error("the log was changed")
			}
			equal(t, "mail", len(th.mailbox()), 1)
			equal(t, "payments while paused", pay.runs.Load(), 0)

			// `baton repair` goes by this cause, and without --force refuses to give up what a newer release wrote.
			_, damage, err := state.Diagnose(t.Context(), r.Store, th.ID(), conversation.At(time.Now()))
			must(t, err)
			if !errors.Is(damage.Cause, conversation.ErrNewer) || errors.Is(damage.Cause, conversation.ErrCorrupt) {
				t.Errorf("a repair would take this for damage: %v", damage.Cause)
			}

			store.Overwrite(th.ID(), readable) // As deploying the newer release again would.
			th.awaitPosts(2)
			equal(t, "payments", pay.runs.Load(), 1)
		})
	})
}
