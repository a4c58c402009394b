package e2e

import (
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/model"
)

// The first release knows no resume in the inbox, so it must not go on from a checkpoint that has one.
func TestACheckpointThatWouldMisleadTheFirstReleasePausesIt(t *testing.T) {
	quota, _ := broken(model.QuotaLimited, nil)
	run(t, setup{model: quota}, func(r *rig) {
		th := r.ask("go")
		for range 200 {
			th.click(asker, "Retry")
			time.Sleep(5 * time.Second)
		}
		marked, plain := 0, 0
		for _, record := range th.records() {
			entry, _, err := record.Entry(r.t.Context(), th.Store)
			must(t, err)
			checkpoint, ok := entry.Events[0].(*conversation.Checkpoint)
			if !ok {
				continue
			}
			last := conversation.Name(entry.Events[len(entry.Events)-1])
			if len(checkpoint.State.Inbox) > 0 {
				equal(t, "the last event of a checkpoint with a resume", last, "newer_state")
				marked++
			} else {
				equal(t, "the last event of any other checkpoint", last, "checkpoint")
				plain++
			}
		}
		equal(t, "there were checkpoints of both sorts", marked > 0 && plain > 0, true)
	})
}
