package prompt

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/baton-agent/baton/pkg/model"
)

var notInName = regexp.MustCompile(`[^A-Za-z0-9_-]`)

// openCall pairs a call's stored id with the one that is sent.
type openCall struct{ stored, sent string }

// call repairs what a model may have got wrong and a provider would refuse: the id, the name and the arguments.
func (b *builder) call(c model.Call) *model.Call {
	stored := c.ID
	for n := len(b.callIDs); c.ID == "" || b.callIDs[c.ID]; n++ {
		c.ID = fmt.Sprintf("call_%d", n)
	}
	b.callIDs[c.ID] = true
	b.open = append(b.open, openCall{stored: stored, sent: c.ID})

	c.Name = cmp.Or(notInName.ReplaceAllString(c.Name, "_"), "unnamed")
	c.Name = c.Name[:min(len(c.Name), 64)]
	if !strings.HasPrefix(strings.TrimSpace(c.Input), "{") || !json.Valid([]byte(c.Input)) {
		c.Input = "{}"
	}
	return &c
}

// results closes each open call, in order, with its result from parts or else with an error. A result that answers
// no call is dropped.
func (b *builder) results(parts []model.Part) {
	if len(b.open) > 0 {
		parts = slices.Clone(parts)
	}
	for _, c := range b.open {
		result := model.Result{Text: "The result of this call was lost.", IsError: true}
		answers := func(p model.Part) bool { return p.Result != nil && p.Result.CallID == c.stored }
		if i := slices.IndexFunc(parts, answers); i >= 0 {
			result = *parts[i].Result
			parts[i] = model.Part{} // Two calls may have been stored under one id, and a result answers only one.
		}
		result.CallID = c.sent
		if strings.TrimSpace(result.Text) == "" {
			result.Text = "(no output)"
		}
		b.add(model.User, model.Part{Result: &result})
	}
	b.open = nil
	b.attach(parts)
}
