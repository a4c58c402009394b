package conversation

import (
	"cmp"
	"strings"

	"github.com/baton-agent/baton/pkg/model"
)

// Pending is mail in the inbox, with what has been found out about it.
type Pending struct {
	Mail
	Reading *Reading `json:"reading,omitempty"`
	// Triage is set once a model has decided whether the message is for us.
	Triage *Triage `json:"triage,omitempty"`
	// Overheard is set if the message became context while it waited for that.
	Overheard bool `json:"overheard,omitempty"`
	// Hold is set once a look-up of the sender has failed. Sender is set for a message when a later one has succeeded.
	Hold   Hold    `json:"hold,omitzero"`
	Sender *Person `json:"sender,omitempty"`
}

// Reading is what Slack and the config say about a piece of mail.
type Reading struct {
	Mail string `json:"mail"`
	// Skip, if set, is why its sender is ignored.
	Skip  string `json:"skip,omitempty"`
	Actor Actor  `json:"actor"`
	// Addressed is set if the message mentions the bot, and Aside if it mentions only other people.
	Addressed bool `json:"addressed,omitempty"`
	Aside     bool `json:"aside,omitempty"`
	// Names has the names of the people whom it mentions.
	Names map[string]string `json:"names,omitempty"`
	// Files holds its files, and Trouble explains those that could not be had.
	Files   []model.Part `json:"files,omitempty"`
	Trouble []string     `json:"trouble,omitempty"`
	// Prompt is set if the message is an alert that a trigger answers.
	Prompt string `json:"prompt,omitempty"`
	// Groups are the approving groups that the sender is in.
	Groups []string `json:"groups,omitempty"`
	// Approvers are those whom the present config lets decide the wait that a click is about.
	Approvers *Approvers `json:"approvers,omitempty"`
}

func (p *Pending) reading() *Reading { return cmp.Or(p.Reading, &Reading{}) }

func (p *Pending) actor() Actor {
	if p.Message != nil && p.Message.Execution != nil {
		return p.Message.Execution.Actor
	}
	a := p.reading().Actor
	a.ID = cmp.Or(a.ID, p.From)
	return a
}

func (p *Pending) addressed() bool {
	return p.Message != nil && p.Message.Bot == "" && (p.Message.Addressed || p.reading().Addressed)
}

// said is the message's own words, with people's names filled in.
func (p *Pending) said(kind MessageKind) Message {
	a := p.actor()
	return Message{
		Kind: kind, Mail: p.ID, From: a.Person, Place: a.Place, TS: p.Message.TS, SentAt: p.SentAt,
		Parts: []model.Part{{Text: WithNames(p.Message.Text, p.reading().Names)}},
	}
}

// WithNames writes each known mention as <@ID|name>.
func WithNames(text string, names map[string]string) string {
	var pairs []string
	for id, name := range names {
		pairs = append(pairs, "<@"+id+">", "<@"+id+"|"+name+">")
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// evidence is what came with a message, and is not its sender's own words.
func (p *Pending) evidence() (parts []model.Part) {
	r := p.reading()
	for _, text := range append([]string{WithNames(p.Message.Quoted, r.Names)}, r.Trouble...) {
		if text != "" {
			parts = append(parts, model.Part{Text: text})
		}
	}
	return append(parts, r.Files...)
}

// request is a message as a turn gets it. A trigger's prompt is the request, and its alert only evidence.
func (p *Pending) request() []Message {
	request, context := p.said(Request), p.said(Context)
	if prompt := p.reading().Prompt; prompt != "" {
		request.Parts = []model.Part{{Text: prompt}}
	} else {
		context.Parts = nil
	}
	if context.Parts = append(context.Parts, p.evidence()...); len(context.Parts) == 0 {
		return []Message{request}
	}
	return []Message{context, request}
}
