// This file is part of stored format 1: it says how a wait is written. Add to it, and change nothing that is here.

package wait

import (
	"fmt"
	"reflect"

	"github.com/baton-agent/baton/pkg/internal/conversation/clock"
	"github.com/baton-agent/baton/pkg/internal/conversation/codec"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/plan"
	"github.com/baton-agent/baton/pkg/internal/conversation/spend"
)

// format1Wait is a wait as it is stored, with the fields of every kind side by side.
type format1Wait struct {
	ID         int         `json:"id,omitempty"`
	Kind       Kind        `json:"kind"`
	Turn       int         `json:"turn,omitempty"`
	Call       int         `json:"call,omitempty"`
	Tool       string      `json:"tool,omitempty"`
	Input      string      `json:"input,omitempty"`
	Actor      ident.Actor `json:"actor,omitzero"`
	Address    string      `json:"address,omitempty"`
	Repeat     bool        `json:"repeat,omitempty"`
	CallDigest string      `json:"callDigest,omitempty"`
	Unsure     bool        `json:"unsure,omitempty"`
	Agent      string      `json:"agent,omitempty"`
	OpenedAt   clock.Time  `json:"openedAt,omitempty"`
	Deadline   clock.Time  `json:"deadline,omitempty"`
	Choices    []Choice    `json:"choices,omitempty"`
	Approvers  []string    `json:"approvers,omitempty"`
	NotSelf    bool        `json:"notSelf,omitempty"`
	Always     bool        `json:"always,omitempty"`
	Questions  []Question  `json:"questions,omitempty"`
	Server     string      `json:"server,omitempty"`
	Task       string      `json:"task,omitempty"`
	Share      spend.Share `json:"share,omitzero"`
	Child      ident.ID    `json:"child,omitempty"`
	Stages     plan.Stages `json:"stages,omitempty"`
	Plan       int         `json:"plan,omitempty"`
	Stage      string      `json:"stage,omitempty"`
	For        Ref         `json:"for,omitzero"`
	Cards      []Card      `json:"cards,omitempty"`
	End        *End        `json:"end,omitempty"`
}

func (d *Approval) store(w *format1Wait) {
	w.Input, w.Address, w.Repeat, w.Always = d.Input, d.Address, d.Repeat, d.OfferAlways
}

func (d *Questions) store(w *format1Wait)  { w.Questions = d.List }
func (d *SignIn) store(w *format1Wait)     { w.Server = d.Server }
func (d *Background) store(w *format1Wait) { w.CallDigest, w.Unsure = d.CallDigest, d.Unsure }
func (d *Child) store(w *format1Wait)      { w.Child, w.Task, w.Share = d.ID, d.Task, d.Share }
func (d *Plan) store(w *format1Wait)       { w.Stages = d.Stages }

// detail is the reverse of store. It returns nil for a kind that this release does not know.
func (w format1Wait) detail() Detail {
	switch w.Kind {
	case KindApproval:
		return &Approval{Input: w.Input, Address: w.Address, Repeat: w.Repeat, OfferAlways: w.Always}
	case KindQuestion:
		return &Questions{List: w.Questions}
	case KindSignIn:
		return &SignIn{Server: w.Server}
	case KindBackground:
		return &Background{CallDigest: w.CallDigest, Unsure: w.Unsure}
	case KindChild:
		return &Child{ID: w.Child, Task: w.Task, Share: w.Share}
	case KindPlan:
		return &Plan{Stages: w.Stages}
	}
	return nil
}

func (w *Wait) stored() format1Wait {
	stored := format1Wait{
		ID: w.ID, Turn: w.Turn, Call: w.Call, Tool: w.Tool, Actor: w.Actor, Agent: w.Agent,
		OpenedAt: w.OpenedAt, Deadline: w.Deadline, Choices: w.Choices, Approvers: w.Approvers, NotSelf: w.NotSelf,
		Plan: w.InPlan, Stage: w.Stage, For: w.For, Cards: w.Cards, End: w.End,
	}
	if w.Detail != nil {
		stored.Kind = w.Kind()
		w.Detail.store(&stored)
	}
	return stored
}

// MarshalJSON writes the stored form.
func (w Wait) MarshalJSON() ([]byte, error) { return codec.Marshal(w.stored()) }

// UnmarshalJSON reads the stored form. It refuses a wait that this release could not write back as it was.
func (w *Wait) UnmarshalJSON(data []byte) error {
	var stored format1Wait
	if err := codec.Unmarshal(data, &stored); err != nil {
		return err
	}
	*w = Wait{
		ID: stored.ID, Detail: stored.detail(), Turn: stored.Turn, Call: stored.Call, Tool: stored.Tool,
		Actor: stored.Actor, Agent: stored.Agent, OpenedAt: stored.OpenedAt, Deadline: stored.Deadline,
		Choices: stored.Choices, Approvers: stored.Approvers, NotSelf: stored.NotSelf,
		InPlan: stored.Plan, Stage: stored.Stage, For: stored.For, Cards: stored.Cards, End: stored.End,
	}
	switch {
	case stored.Kind == "":
		return fmt.Errorf("%w: a wait has a kind", codec.ErrCorrupt)
	case w.Detail == nil:
		return fmt.Errorf("%w: kind of wait %.40q", codec.ErrNewer, stored.Kind)
	case !reflect.DeepEqual(w.stored(), stored):
		return fmt.Errorf("%w: a wait of kind %s has a field of another kind", codec.ErrNewer, stored.Kind)
	}
	return nil
}
