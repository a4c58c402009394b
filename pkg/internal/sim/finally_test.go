package sim

import (
	"maps"
	"slices"

	"github.com/baton-agent/baton/pkg/internal/conversation"
)

// finally checks what must hold once the faults have stopped and everything has come to rest.
func (o *oracle) finally() {
	defer o.lock()()
	for _, id := range slices.Sorted(maps.Keys(o.stories)) {
		st := o.stories[id]
		o.checkDue(id)
		for _, mail := range st.accepted {
			o.checkFate(st, mail)
		}
		if th, ok := id.Thread(); ok {
			o.checkThread(th, st)
		}
	}
}

func (o *oracle) checkFate(st *story, id string) {
	m, taken := st.taken[id]
	route := st.routes[id]
	switch {
	case !taken:
		o.failf("mail %s was accepted and never taken", id)
	case m.Kind != conversation.MailMessage:
	case route == nil:
		o.failf("message %s was never routed", id)
	case !slices.ContainsFunc(st.posts, func(p conversation.Post) bool { return p.Turn == route.Turn && st.delivered[p.ID] }):
		o.failf("nothing was said about message %s, of turn %d", id, route.Turn)
	case st.endings[route.Turn] == conversation.Answered && !o.shown[taskPattern.FindString(m.Message.Text)]:
		o.failf("turn %d was answered, and no model saw its message %s", route.Turn, id)
	}
}

// checkThread requires that each post stands once, in order, and that nothing else does.
func (o *oracle) checkThread(th conversation.Thread, st *story) {
	var want, got []string
	for _, m := range o.w.Slack.BotPosts(th.Channel, th.TS) {
		got = append(got, m.Tag)
	}
	for _, p := range st.posts {
		tag := conversation.Tag(th.ID(), p.ID)
		if i := slices.Index(got, tag); !st.delivered[p.ID] && i >= 0 { // One that was given up may have landed, once.
			got = slices.Delete(got, i, i+1)
		} else if st.delivered[p.ID] && p.Only == "" {
			want = append(want, tag)
		}
	}
	if !slices.Equal(got, want) {
		o.failf("%s should show the posts %v, and shows %v", th.ID(), want, got)
	}
}
