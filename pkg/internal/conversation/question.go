package conversation

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/baton-agent/baton/pkg/internal/text/clip"
)

// ChatLabel is the option that every question has. It hands the floor back to the person.
const ChatLabel = "Chat about this"

// Question is one thing that the model asks.
type Question struct {
	Question    string   `json:"question"`
	Header      string   `json:"header,omitempty"`
	Options     []Option `json:"options"`
	MultiSelect bool     `json:"multiSelect,omitempty"`
	// Picked holds the labels that are chosen so far, or free text. It is final once Answered is set.
	Picked   []string `json:"picked,omitempty"`
	Answered bool     `json:"answered,omitempty"`
}

// Option is a possible answer.
type Option struct {
	Label       string `json:"label"`
	Description string `json:"description,omitempty"`
}

func (w *Wait) questionCards() (cards []Post) {
	for i, q := range w.Questions {
		p := Post{Text: fmt.Sprintf("A question for %s:", strings.Join(mentions(w.Approvers), " or ")), Literal: q.Question}
		if len(w.Questions) > 1 {
			p.Text = fmt.Sprintf("Question %d of %d for %s:", i+1, len(w.Questions), strings.Join(mentions(w.Approvers), " or "))
		}
		if q.Header != "" {
			p.Literal = q.Header + ": " + q.Question
		}
		switch {
		case q.Answered:
			p.Literal += "\nAnswer: " + clip.End(strings.Join(q.Picked, ", "), 1000)
		case w.End != nil:
			p.Footer = w.verdict("Left for a chat")
		default:
			w.offerOptions(&p, i)
		}
		cards = append(cards, p)
	}
	return cards
}

func (w *Wait) offerOptions(p *Post, i int) {
	q := w.Questions[i]
	for j, o := range q.Options {
		label := o.Label
		if p.Literal += fmt.Sprintf("\n%d. %s", j+1, o.Label); o.Description != "" {
			p.Literal += ": " + o.Description
		}
		if slices.Contains(q.Picked, o.Label) {
			label = "✓ " + label
		}
		p.Buttons = append(p.Buttons, w.button(label, pickChoice(i, j)))
	}
	if p.Footer = "Pick one, or type your answer."; q.MultiSelect {
		p.Footer, p.Buttons = "Pick any and press Done, or type your answer.", append(p.Buttons, w.button("Done", doneChoice(i)))
	}
	p.Buttons = append(p.Buttons, w.button(ChatLabel, choiceChat))
}

// Picked records an answer to a question, or a part of one.
type Picked struct {
	Wait     int      `json:"wait"`
	Question int      `json:"question"`
	Labels   []string `json:"labels,omitempty"`
	Answered bool     `json:"answered,omitempty"`
}

func (ev *Picked) apply(s *State, _ *Entry) error {
	w := s.Wait(ev.Wait)
	if w == nil || ev.Question < 0 || ev.Question >= len(w.Questions) {
		return errors.New("no such question")
	}
	q := &w.Questions[ev.Question]
	q.Picked, q.Answered = ev.Labels, ev.Answered
	return nil
}

// optionOf reads the numbers in the name of a question's choice.
func optionOf(choice string) (question, option int, ok bool) {
	_, numbers, _ := strings.Cut(choice, ".")
	_, err := fmt.Sscanf(numbers, "%d.%d", &question, &option)
	return question, option, err == nil && question >= 0
}

// pick applies one of a question's choices.
func (d *decision) pick(w *Wait, p *Pending) {
	choice := p.Decision.Choice
	if i, j, ok := optionOf(choice); ok {
		q := w.Questions[i]
		ev := &Picked{Wait: w.ID, Question: i, Labels: q.Picked, Answered: !q.MultiSelect || choice == doneChoice(i)}
		if choice == pickChoice(i, j) {
			ev.Labels = toggle(q.Picked, q.Options[j].Label)
		}
		d.emit(ev)
	}
	d.questionsMoved(w, p, choice == choiceChat)
}

func toggle(labels []string, label string) []string {
	if slices.Contains(labels, label) {
		return slices.DeleteFunc(slices.Clone(labels), func(l string) bool { return l == label })
	}
	return append(slices.Clone(labels), label)
}

var leadingMention = regexp.MustCompile(`^\s*<@\w+(\|[^>]*)?>[\s,:]*`)

// answerQuestion takes a message as the answer to the first open question, or with one line for each as the answer to all.
func (d *decision) answerQuestion(p *Pending) bool {
	w := d.s.openWait(func(w *Wait) bool {
		return w.Kind == WaitQuestion && slices.Contains(w.Approvers, p.From) && w.OpenedAt <= p.SentAt.Add(clockSlack) && p.SentAt <= w.Deadline
	})
	text := p.Message.Text
	if p.addressed() {
		text = leadingMention.ReplaceAllString(text, "")
	}
	if text = strings.TrimSpace(text); w == nil || text == "" {
		return false
	}
	d.emit(&Routed{Mail: p.ID, Route: RouteWait, Turn: w.Turn})
	var open []int
	for i, q := range w.Questions {
		if !q.Answered {
			open = append(open, i)
		}
	}
	answers := strings.Split(text, "\n")
	if len(answers) != len(open) {
		answers = []string{text}
	}
	chat := false
	for n, answer := range answers {
		labels := w.Questions[open[n]].Read(answer)
		if chat = chat || slices.Contains(labels, ChatLabel); !chat {
			d.emit(&Picked{Wait: w.ID, Question: open[n], Labels: labels, Answered: true})
		}
	}
	d.questionsMoved(w, p, chat)
	return true
}

// Read understands a typed answer: a label in any case, its number, a list of those where several are allowed, or else
// free text. The reserved label wins over all else.
func (q Question) Read(text string) []string {
	match := func(word string) string {
		word = strings.TrimSpace(word)
		options := append(slices.Clip(q.Options), Option{Label: ChatLabel})
		for _, trimmed := range []string{word, strings.TrimRight(word, ".!")} {
			if i := slices.IndexFunc(options, func(o Option) bool { return strings.EqualFold(o.Label, trimmed) }); i >= 0 {
				return options[i].Label
			}
		}
		if n, err := strconv.Atoi(strings.TrimRight(word, ".")); err == nil && n >= 1 && n <= len(options) {
			return options[n-1].Label
		}
		return ""
	}
	var labels []string
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == '\n' }) {
		if label := match(word); !slices.Contains(labels, label) {
			labels = append(labels, label)
		}
	}
	switch {
	case slices.Contains(labels, ChatLabel):
		return []string{ChatLabel}
	case match(text) != "":
		return []string{match(text)}
	case q.MultiSelect && len(labels) > 0 && !slices.Contains(labels, ""):
		return labels
	}
	return []string{strings.TrimSpace(text)}
}

func (d *decision) questionsMoved(w *Wait, p *Pending, chat bool) {
	if !chat && slices.ContainsFunc(w.Questions, func(q Question) bool { return !q.Answered }) {
		d.redraw(w)
		return
	}
	var lines []string
	for _, q := range w.Questions {
		if q.Answered {
			lines = append(lines, fmt.Sprintf("%q was answered with %q", q.Question, q.Picked))
		}
	}
	if chat {
		lines = append(lines, `The person chose "`+ChatLabel+`". Do not pick an option or go on with the work: `+
			"ask briefly what they would like to discuss, and end your turn.")
	}
	d.endWait(w.ID, Settlement{Ending: Done, By: p.From, Mail: p.ID, Text: strings.Join(lines, "\n")})
}
