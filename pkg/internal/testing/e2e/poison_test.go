package e2e

import (
	"strings"
	"testing"

	"github.com/baton-agent/baton/pkg/model"
)

func picky(c call) (*model.Response, error) {
	if strings.Contains(flat(c.Request), "forbidden") {
		return &model.Response{Stop: model.Refused}, nil
	}
	return say("Done")
}

func TestContextThatModelsRefuseDoesNotBreakAThread(t *testing.T) {
	run(t, setup{model: picky}, func(r *rig) {
		th := r.ask("first")
		th.say(other, "<@U3> something forbidden")
		r.Settle()
		for range 3 {
			th.tell(asker, "next")
			r.Settle()
		}
		th.wantPosts("Done", "declined", "declined", "Done")
		contains(t, r.lastAsked(), "first</request>")
	})
}

func TestOneRefusalKeepsTheContext(t *testing.T) {
	run(t, setup{model: picky}, func(r *rig) {
		th := r.ask("first")
		th.say(other, "<@U3> the disk is full")
		for _, text := range []string{"something forbidden", "next"} {
			r.Settle()
			th.tell(asker, text)
		}
		r.Settle()
		th.wantPosts("Done", "declined", "Done")
		contains(t, r.lastAsked(), "the disk is full")
	})
}

func TestTextThatAProviderRejectsDoesNotBreakAThread(t *testing.T) {
	run(t, setup{model: func(c call) (*model.Response, error) {
		if strings.Contains(flat(c.Request), "rejected</request>") {
			return fail(model.Unknown)
		}
		return say("Done")
	}}, func(r *rig) {
		th := r.ask("something rejected")
		th.tell(asker, "the second request")
		r.Settle()
		th.click(asker, "Retry")
		r.Settle()
		th.wantPosts("unexpected", "unexpected", "Done")
		contains(t, r.lastAsked(), "the second request")
	})
}
