package deploy

import (
	"slices"
	"testing"

	"github.com/baton-agent/baton/pkg/ops"
)

const operator = "arn:aws:sts::123456789012:assumed-role/operator/session"

func TestAnActionOnAStackNamesItsPrincipalAndWakesAWorker(t *testing.T) {
	t.Parallel()
	d := newStack(t).ready()
	client := d.ops()
	id, mail, err := client.Ask(t.Context(), ops.Request{Text: "hello"})
	d.check(err)
	d.work()
	timeline := must(client.Timeline(t.Context(), id))(t)
	if !slices.ContainsFunc(timeline.Spans, func(s ops.Span) bool { return s.Mail == mail && s.By == operator && s.Outcome == "turn" }) {
		t.Errorf("no worker took mail from the operator: %+v", timeline)
	}
}
