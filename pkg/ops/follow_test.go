package ops

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/state"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
	"github.com/baton-agent/baton/pkg/internal/wake"
)

func (r *rig) ask(id, text string) (_, mail string) {
	id, mail, err := r.Ask(r.ctx, Request{Text: text, Conversation: id})
	r.equal(err, "<nil>")
	return id, mail
}

func (r *rig) follow(id, mail string, limit time.Duration) (Reply, error) {
	ctx, cancel := context.WithTimeout(r.ctx, limit)
	defer cancel()
	return r.Follow(ctx, id, mail, func(Update) error { return nil })
}

func TestFollowEndsWhenNoAnswerIsComing(t *testing.T) {
	for name, c := range map[string]struct {
		ask   func(r *rig) (id, mail string)
		kind  error
		words string
	}{
		"paused": {func(r *rig) (string, string) {
			r.equal(r.Pause(r.ctx, "default"), "<nil>")
			return r.ask("", "hello")
		}, ErrStalled, "baton unpause default"},
		"no worker": {func(r *rig) (string, string) {
			r.Intercept(func(c *world.Call) world.Fault {
				return world.Fault{Before: world.Mishap{Kill: c.Op == "store.Acquire"}}
			})
			return r.ask("", "hello")
		}, ErrStalled, "no worker has taken"},
		"ignored after a repair": {func(r *rig) (string, string) {
			id, _ := r.ask("", "hello")
			time.Sleep(time.Second)
			r.damage(id, 2, "{")
			must(r.Repair(r.ctx, must(r.Diagnose(r.ctx, id))))
			time.Sleep(time.Second)
			return r.ask(id, "again")
		}, ErrRefused, "opened no turn: part of this conversation's record was lost"},
		"unreadable log": {func(r *rig) (string, string) {
			id, mail := r.ask("", "hello")
			r.Settle()
			r.damage(id, 1, "{")
			return id, mail
		}, ErrRefused, "baton repair"},
		"unreadable mail": {func(r *rig) (string, string) {
			id, _ := r.ask("", "hello")
			r.Settle()
			bad := state.MailItem{ID: "bad", Payload: state.Payload{Body: []byte("{")}}
			r.equal(r.Store.PutMail(r.ctx, conversation.ID(id), bad), "<nil>")
			return r.ask(id, "again")
		}, ErrRefused, "baton repair"},
		"forgotten": {func(r *rig) (string, string) {
			id, mail := r.ask("", "hello")
			r.Settle()
			must(r.Forget(r.ctx, id))
			r.Settle()
			return id, mail
		}, ErrRefused, "forgotten"},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, world.Options{}, func(r *rig) {
				id, mail := c.ask(r)
				if _, err := r.follow(id, mail, 3*time.Minute); !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.words) {
					r.t.Errorf("got %v, want an error that is %q and says %q", err, c.kind, c.words)
				}
			})
		})
	}
}

func TestFollowOutlastsALostWakeASlowModelAndAWaitForAPerson(t *testing.T) {
	run(t, world.Options{}, func(r *rig) {
		id, mail := r.ask("", "slowly 140s call guarded {}")
		_, err := r.follow(id, mail, 6*time.Minute)
		r.wantError(context.DeadlineExceeded)(nil, err)
		r.wantWhy(id, "waiting for approval")

		time.Sleep(time.Minute)
		r.wakes = lostWakes{}
		id, mail = r.ask("", "hello")
		r.equal(must(r.follow(id, mail, 3*time.Minute)).Turn.Ending, "answered")
	})
}

type lostWakes struct{ wake.Queue }

func (lostWakes) Send(context.Context, ...wake.Message) error { return nil }
