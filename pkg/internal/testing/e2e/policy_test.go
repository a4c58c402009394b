package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/batontest"
	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
	"github.com/baton-agent/baton/pkg/model"
	"github.com/baton-agent/baton/pkg/tool"
)

// The outcomes of a call that no card was put up for.
const (
	ranUnasked = "nobody is asked"
	notRun     = "it is not run"
)

// joinGroups fills three groups. S2 lies within S1, and S3 overlaps it.
func (r *rig) joinGroups() {
	r.Slack.SetUser(batontest.SlackUser{ID: "U1", Groups: []string{"S3"}})
	r.Slack.SetUser(batontest.SlackUser{ID: "U2", Groups: []string{"S1", "S3"}})
	r.Slack.SetUser(batontest.SlackUser{ID: "U3", Groups: []string{"S1", "S2"}})
}

// restartUnder returns a setup whose model calls restart, a Go tool that needs approval unless the config says otherwise.
func restartUnder(yaml string) (setup, *probe) {
	s, restart := guarded("")
	s.yaml = yaml
	return s, restart
}

func (r *rig) directMessage(user, text string) thread {
	ts, events := r.Slack.Say("D1", "", user, text)
	r.Deliver(events...)
	r.Settle()
	return thread{r, conversation.Thread{Channel: "D1", TS: ts}}
}

// firstApprover has U1, U2 and U3 click Approve in turn, and returns the one whose click ran the tool.
func (th thread) firstApprover(restart *probe) string {
	th.t.Helper()
	if restart.started() {
		return ranUnasked
	}
	if len(th.posts()) == 0 || labels(th.posts()[0]) == "" {
		return notRun
	}
	for _, user := range []string{"U1", "U2", "U3"} {
		th.click(user, "Approve")
		th.Settle()
		if restart.started() {
			return user
		}
	}
	return "the card waits for someone else"
}

func TestDirectMessageDoesNotSidestepAnotherAgentsPolicy(t *testing.T) {
	const strict = "restart: {approvers: [U1, U2], not_self: true}"
	each(t, map[string]struct{ oncall, ours, want string }{
		"approvers and not_self":             {strict, "", "U2"},
		"a glob's approvers":                 {"'rest*': {approvers: [U2]}", "", "U2"},
		"a star's approvers":                 {"'*': {approvers: [U2]}", "", "U2"},
		"only some people":                   {"restart: {only: {users: [U2]}}", "", notRun},
		"only a group":                       {"restart: {only: {groups: [S1]}}", "", notRun},
		"only a channel":                     {"restart: {only: {channels: [C1]}}", "", notRun},
		"approval, against our star":         {"restart: {approval: always}", "'*': {approval: never}", "U1"},
		"our star says nothing of it":        {strict, "'*': {approval: never}", "U2"},
		"nor do our star's approvers":        {"restart: {approvers: [U2]}", "'*': {approvers: [U1, U2]}", "U2"},
		"nor does a star against a star":     {"'*': {approvers: [U2]}", "'*': {approval: always}", "U2"},
		"nor does a broader glob":            {strict, "'rest*': {approval: never}", "U2"},
		"nor does an entry about replay":     {strict, "restart: {replay: never, expires: 1h}", "U2"},
		"naming the tool sets our own terms": {strict, "restart: {approval: never}", ranUnasked},
		"so does the same glob":              {"'rest*': {approvers: [U2]}", "'rest*': {approvers: [U3]}", "U3"},
		"each star keeps its approvers":      {"'*': {approvers: [U2]}", "'*': {approvers: [U3]}", "U3"},
		"each star keeps its only":           {"'*': {only: {users: [U2]}}", "'*': {only: {users: [U1]}}", "U1"},
		"what loosens does not spread":       {"restart: {approval: never}", "", "U1"},
		"nor do approvers that are unused":   {"'*': {approvers: [U2]}, restart: {approval: never}", "", "U1"},
	}, func(t *testing.T, c struct{ oncall, ours, want string }) {
		s, restart := restartUnder("agents: {default: {tools: {" + c.ours + "}}, oncall: {tools: {" + c.oncall + "}}}")
		run(t, s, func(r *rig) {
			r.joinGroups()
			equal(t, "approver", r.directMessage(asker, "go").firstApprover(restart), c.want)
		})
	})
}

func TestPolicyThatSeveralAgentsRestrictHoldsWhole(t *testing.T) {
	s, restart := restartUnder(`agents:
  default: {}
  east: {tools: {restart: {approvers: [U1, U3]}}}
  west: {tools: {restart: {approvers: [U2, U3]}}}`)
	run(t, s, func(r *rig) { equal(t, "approver", r.ask("go").firstApprover(restart), "U3") })
}

func TestAgentCannotLoosenTheTopLevelPolicy(t *testing.T) {
	each(t, map[string]struct{ top, ours, want string }{
		"it says nothing":              {"approvers: [U2]", "", "U2"},
		"it lifts approval":            {"approval: always", "approval: never", "U1"},
		"it lifts approvers":           {"approvers: [U2]", "approval: never", "U2"},
		"it adds an approver":          {"approvers: [U2]", "approvers: [U1, U2]", "U2"},
		"it swaps the approvers":       {"approvers: [U2]", "approvers: [U1]", notRun},
		"it lifts not_self":            {"approvers: [U1, U2], not_self: true", "not_self: false, approvers: [U1, U2]", "U2"},
		"it names under not_self":      {"not_self: true", "approvers: [U1, U3]", "U3"},
		"it widens only":               {"only: {users: [U2]}", "only: {users: [U1, U2]}", notRun},
		"it narrows the approvers":     {"approvers: [U2, U3]", "approvers: [U3]", "U3"},
		"it adds not_self":             {"approvers: [U1, U2]", "not_self: true", "U2"},
		"it asks where the top is lax": {"approval: never", "approval: always", "U1"},
		"it takes a lax default":       {"approval: never", "", ranUnasked},
		"it names one of the group":    {"approvers: [S1]", "approvers: [U1, U3]", "U3"},
		"it names a smaller group":     {"approvers: [S1]", "approvers: [S2]", "U3"},
		"it names another group":       {"approvers: [S1]", "approvers: [S3]", "U2"},
	}, func(t *testing.T, c struct{ top, ours, want string }) {
		s, restart := restartUnder("tools: {restart: {" + c.top + "}}\nagents: {default: {tools: {restart: {" + c.ours + "}}}}")
		run(t, s, func(r *rig) {
			r.joinGroups()
			equal(t, "approver", r.ask("go").firstApprover(restart), c.want)
		})
	})
}

func TestAgentCannotAddAlwaysAllowOrTimeToTheTopLevelPolicy(t *testing.T) {
	s, _ := restartUnder(`
tools: {restart: {approval: always, expires: 1h}}
agents: {default: {tools: {restart: {always_allow: true, expires: 9h}}}}`)
	run(t, s, func(r *rig) {
		th := r.ask("go")
		equal(t, "buttons", labels(th.posts()[0]), "Approve,Deny")
		time.Sleep(61 * time.Minute)
		contains(t, r.lastAsked(), "expired")
	})
}

func TestTopLevelPolicyReachesAPlansGates(t *testing.T) {
	const yaml = "tools: {'*': {approvers: [U2]}, run_plan: {approval: never, expires: 1h}}"
	run(t, setup{yaml: yaml, model: family(nil, plan("a!"))}, func(r *rig) {
		th := r.ask("go")
		th.click(asker, "Approve")
		time.Sleep(61 * time.Minute)
		equal(t, "stages run", r.tasks(), "")
		contains(t, r.lastAsked(), "skipped")
	})
}

func TestAgentCannotMakeAnUnsafeToolSafe(t *testing.T) {
	restart := newProbe("restart", tool.ReplaySafe, 0)
	const yaml = "tools: {restart: {replay: never}}\nagents: {default: {tools: {restart: {replay: safe}}}}"
	run(t, setup{Options: withTools(restart), model: using("restart"), yaml: yaml}, func(r *rig) {
		r.once(func(c *world.Call) bool { return restart.started() && c.Logs("tool_ended") }, killBefore)
		r.ask("go")
		equal(t, "runs", restart.runs.Load(), 1)
	})
}

func TestApproversThatCannotBeListedApproveNothing(t *testing.T) {
	s, restart := restartUnder("tools: {restart: {approvers: [S3]}}\nagents: {default: {tools: {restart: {approvers: [U1]}}}}")
	run(t, s, func(r *rig) {
		r.joinGroups()
		r.failing(func(c *world.Call) bool { return strings.HasSuffix(c.Op, "usergroups.users.list") })
		equal(t, "approver", r.ask("go").firstApprover(restart), notRun)
		contains(t, r.lastAsked(), "could not be listed")
	})
}

func TestAllowAndDenyChooseAnAgentsTools(t *testing.T) {
	type lists struct {
		agents  string
		offered []string
	}
	each(t, map[string]lists{
		"deny":             {"default: {deny: ['rest*', ask_user]}", []string{"current_time"}},
		"allow":            {"default: {allow: [restart]}", []string{"restart"}},
		"deny beats allow": {"default: {allow: [restart, ask_user], deny: [restart]}", []string{"ask_user"}},
		"an empty allow":   {"default: {allow: []}", nil},
		"another's deny":   {"default: {}, reader: {deny: ['*']}", []string{"ask_user", "current_time", "restart"}},
		"another's policy for what it lacks": {
			"default: {}, reader: {allow: [ask_user], tools: {'*': {only: {users: [U2]}}}}",
			[]string{"ask_user", "current_time", "restart"},
		},
	}, func(t *testing.T, c lists) {
		s, restart := restartUnder("tools: {restart: {approval: never}}\nagents: {" + c.agents + "}")
		run(t, s, func(r *rig) {
			r.ask("go")
			for _, name := range []string{"ask_user", "current_time", "restart"} {
				offered := slices.ContainsFunc(r.asked()[0].Tools, func(t model.Tool) bool { return t.Name == name })
				equal(t, name+" is offered", offered, slices.Contains(c.offered, name))
			}
			equal(t, "restart ran", restart.started(), slices.Contains(c.offered, "restart"))
		})
	})
}

func TestEveryAgentInALineHasASayInAnApproval(t *testing.T) {
	each(t, map[string]struct{ parent, child, want string }{
		"the child's approvers":  {"tools: {restart: {approval: always}}", "approvers: [U2]", "U2"},
		"the child's not_self":   {"tools: {restart: {approvers: [U1, U2]}}", "approvers: [U1, U2], not_self: true", "U2"},
		"the child's fewer":      {"tools: {restart: {approvers: [S1]}}", "approvers: [U3]", "U3"},
		"the parent's approvers": {"tools: {restart: {approvers: [U2]}}", "approval: never", "U2"},
		"nobody in common":       {"tools: {restart: {approvers: [U1]}}", "approvers: [U2]", notRun},
		"the parent's deny":      {"deny: [restart]", "approval: never", notRun},
	}, func(t *testing.T, c struct{ parent, child, want string }) {
		parent, child := "default: {children: [oncall], "+c.parent+"}", "oncall: {tools: {restart: {"+c.child+"}}}"
		s, restart := restartUnder("agents: {" + parent + ", " + child + "}")
		s.model = family(map[string]script{"a": using(restartCall)}, `spawn_agent {"task": "a", "agent": "oncall"}`)
		run(t, s, func(r *rig) {
			r.joinGroups()
			equal(t, "approver", r.ask("go").firstApprover(restart), c.want)
		})
	})
}

func TestUnattendedWorkDoesNotSidestepAnotherAgentsApprovers(t *testing.T) {
	const agents = "agents: {default: {}, oncall: {tools: {restart: {approvers: [U2]}}}}\n"
	t.Run("a trigger", func(t *testing.T) {
		s, restart := restartUnder(agents + "slack: {triggers: [{channel: C1, bot: B1, prompt: p, approvers: [U1]}]}")
		run(t, s, func(r *rig) {
			th := r.post(batontest.SlackMessage{Channel: channel, BotID: "B1", Text: "An alert"})
			r.Settle()
			equal(t, "approver", th.firstApprover(restart), "U2")
		})
	})
	t.Run("a schedule", func(t *testing.T) {
		s, restart := restartUnder(agents + "schedules: {s: {every: 12h, channel: C1, prompt: p, approvers: [U1]}}")
		run(t, s, func(r *rig) {
			r.Slack.SetChannel(batontest.SlackChannel{ID: channel})
			time.Sleep(12*time.Hour + 5*time.Minute)
			th := thread{r, conversation.Thread{Channel: channel, TS: r.Slack.BotPosts(channel, "")[0].TS}}
			equal(t, "approver", th.firstApprover(restart), "U2")
		})
	})
	t.Run("an API key", func(t *testing.T) {
		s, restart := restartUnder(agents)
		withAPI(t, s, func(p program) {
			a := p.start("go")
			a.all()
			p.order(a.id(), "approvals/"+p.pendingCall(a.id()), sayYes).json(http.StatusForbidden)
			equal(t, "runs", restart.runs.Load(), 0)
		})
	})
}
