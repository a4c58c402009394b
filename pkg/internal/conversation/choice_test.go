package conversation_test

import (
	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	"github.com/baton-agent/baton/pkg/internal/conversation/wait"
	"testing"
)

func TestAWaitThatIsNoApprovalHasOnlyTheChoicesThatItLists(t *testing.T) {
	type click struct {
		choices []wait.Choice
		choice  string
		want    wait.Ending
	}
	ack := []wait.Choice{{Name: "ack", Ends: wait.Done}, {Name: "later"}, {Name: "yes", Ends: wait.Approved}}
	for _, c := range []click{
		{nil, wait.ChoiceApprove, ""},
		{ack, wait.ChoiceApprove, ""},
		{ack, "later", ""},
		{ack, "ack", wait.Done},
		{ack, "yes", wait.Approved},
	} {
		s := &conversation.State{
			Agent: "default", Turns: []*conversation.Turn{{ID: 1, Phase: conversation.PhaseWaiting, NothingNew: true}},
			Waits: wait.State{List: []*wait.Wait{
				{ID: 1, Detail: &wait.Background{}, Turn: 1, Tool: "restart", Deadline: 100, Choices: c.choices},
			}},
		}
		click := conversation.Mail{
			ID: "click", Kind: mail.KindDecision, From: "operator", Operator: true,
			Decision: &wait.Decision{Wait: 1, Choice: c.choice},
		}
		actions := conversation.Next(s, conversation.Input{
			ID: "api:p:default:c", Now: 1, Rules: someRules, Mail: []conversation.Mail{click}, Closed: true,
		})
		if err := s.Fold(&conversation.Entry{At: 1, Events: actions.Events}); err != nil {
			t.Fatal(err)
		}
		var got wait.Ending
		if end := s.Wait(1).End; end != nil {
			got = end.Ending
		}
		if got != c.want || len(s.Turn(1).Ready) > 0 {
			t.Errorf("%q of %v ended the wait as %q, want %q; calls to run: %v", c.choice, c.choices, got, c.want, s.Turn(1).Ready)
		}
	}
}
