package conversation

import "testing"

func TestANewKindOfWaitHasOnlyTheChoicesThatItLists(t *testing.T) {
	type click struct {
		choices []Choice
		choice  string
		want    WaitEnding
	}
	ack := []Choice{{Name: "ack", Ends: Done}, {Name: "later"}, {Name: "yes", Ends: Approved}}
	for _, c := range []click{{nil, ChoiceApprove, ""}, {ack, ChoiceApprove, ""}, {ack, "later", ""}, {ack, "ack", Done}, {ack, "yes", Approved}} {
		s := &State{
			Agent: "default", Turns: []Turn{{ID: 1, Phase: PhaseWaiting, Parked: true}},
			Waits: []Wait{{ID: 1, Kind: "new", Turn: 1, Tool: "restart", Deadline: 100, Choices: c.choices}},
		}
		mail := Mail{ID: "click", Kind: MailDecision, From: "operator", Operator: true, Decision: &Decision{Wait: 1, Choice: c.choice}}
		plan := Next(s, Input{ID: "api:p:default:c", Now: 1, Rules: someRules, Mail: []Mail{mail}, Closed: true})
		if err := s.Fold(&Entry{At: 1, Events: plan.Events}); err != nil {
			t.Fatal(err)
		}
		var got WaitEnding
		if end := s.Wait(1).End; end != nil {
			got = end.Ending
		}
		if got != c.want || len(s.Turn(1).Ready) > 0 {
			t.Errorf("%q of %v ended the wait as %q, want %q; calls to run: %v", c.choice, c.choices, got, c.want, s.Turn(1).Ready)
		}
	}
}
