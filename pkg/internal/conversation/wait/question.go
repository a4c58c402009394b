package wait

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation/clock"
	"github.com/baton-agent/baton/pkg/internal/conversation/machine"
)

// ChatLabel is the option that every question has. It lets the person talk it over instead of answering.
const ChatLabel = "Chat about this"

// clockSkew is how far a surface's clock may be behind ours, when it matters whether a message came after a question.
const clockSkew = 250 * time.Millisecond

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

// Picked records an answer to a question, or a part of one.
type Picked struct {
	Wait     int      `json:"wait"`
	Question int      `json:"question"`
	Labels   []string `json:"labels,omitempty"`
	Answered bool     `json:"answered,omitempty"`
}

// Pick folds [Picked].
func (s *State) Pick(ev *Picked) error {
	w := s.Wait(ev.Wait)
	if w == nil || ev.Question < 0 || ev.Question >= len(w.Questions()) {
		return errors.New("no such question")
	}
	q := &w.Questions()[ev.Question]
	q.Picked = ev.Labels
	q.Answered = ev.Answered
	return nil
}

// PickChoice names the choice of one option of a question. Both count from zero.
func PickChoice(question, option int) string { return fmt.Sprintf("pick.%d.%d", question, option) }

// DoneChoice names the choice that closes a question which takes several options.
func DoneChoice(question int) string { return fmt.Sprintf("done.%d.0", question) }

// optionOf reads the numbers in the name of a question's choice.
func optionOf(choice string) (question, option int, ok bool) {
	_, numbers, _ := strings.Cut(choice, ".")
	_, err := fmt.Sscanf(numbers, "%d.%d", &question, &option)
	return question, option, err == nil && question >= 0
}

// pick applies a click on one of a question's buttons.
func (m Machine) pick(w *Wait, click Click) {
	if i, j, ok := optionOf(click.Choice); ok {
		q := w.Questions()[i]
		ev := &Picked{Wait: w.ID, Question: i, Labels: q.Picked, Answered: true}
		if click.Choice == PickChoice(i, j) {
			ev.Labels = toggle(q.Picked, q.Options[j].Label)
			ev.Answered = !q.MultiSelect
		}
		m.Emit(ev)
	}
	m.afterAnswer(w, End{By: click.From, Mail: click.Mail}, click.Choice == ChoiceChat)
}

func toggle(labels []string, label string) []string {
	if slices.Contains(labels, label) {
		return machine.Without(labels, func(other string) bool { return other == label })
	}
	return append(slices.Clone(labels), label)
}

// QuestionFor returns the oldest question that a message from a person could be the answer to, or nil.
func (s *State) QuestionFor(person string, sentAt clock.Time) *Wait {
	return s.FindOpen(func(w *Wait) bool {
		inTime := w.OpenedAt <= sentAt.Add(clockSkew) && sentAt <= w.Deadline
		return w.Kind() == KindQuestion && slices.Contains(w.Approvers, person) && inTime
	})
}

// Answer takes typed text as the answer to the first open question. Text with one line for each open question answers
// them all.
func (m Machine) Answer(w *Wait, text, from, mailID string) {
	var open []int
	for i, q := range w.Questions() {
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
		labels := w.Questions()[open[n]].Read(answer)
		if slices.Contains(labels, ChatLabel) {
			chat = true
			break
		}
		m.Emit(&Picked{Wait: w.ID, Question: open[n], Labels: labels, Answered: true})
	}
	m.afterAnswer(w, End{By: from, Mail: mailID}, chat)
}

// Read understands a typed answer: a label in any case, its number, or a list of those where several are allowed.
// Anything else is free text. [ChatLabel] wins over all else.
func (q Question) Read(text string) []string {
	var labels []string
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == '\n' }) {
		if label := q.match(word); !slices.Contains(labels, label) {
			labels = append(labels, label)
		}
	}
	allMatch := len(labels) > 0 && !slices.Contains(labels, "")
	switch {
	case slices.Contains(labels, ChatLabel):
		return []string{ChatLabel}
	case q.match(text) != "":
		return []string{q.match(text)}
	case q.MultiSelect && allMatch:
		return labels
	}
	return []string{strings.TrimSpace(text)}
}

// match returns the label of the option that a word names, or "".
func (q Question) match(word string) string {
	word = strings.TrimSpace(word)
	options := append(slices.Clip(q.Options), Option{Label: ChatLabel})
	for _, trimmed := range []string{word, strings.TrimRight(word, ".!")} {
		for _, option := range options {
			if strings.EqualFold(option.Label, trimmed) {
				return option.Label
			}
		}
	}
	n, err := strconv.Atoi(strings.TrimRight(word, "."))
	if err != nil || n < 1 || n > len(options) {
		return ""
	}
	return options[n-1].Label
}

// afterAnswer ends the wait if all is answered or the person wants to chat, and otherwise shows what is picked so far.
func (m Machine) afterAnswer(w *Wait, end End, chat bool) {
	var lines []string
	for _, q := range w.Questions() {
		if q.Answered {
			lines = append(lines, fmt.Sprintf("%q was answered with %q", q.Question, q.Picked))
		}
	}
	switch {
	case chat:
		lines = append(lines, `The person chose "`+ChatLabel+`". Do not pick an option or go on with the work: `+
			"ask briefly what they would like to discuss, and end your turn.")
	case len(lines) < len(w.Questions()):
		m.Redraw(w)
		return
	}
	end.Ending = Done
	end.Text = strings.Join(lines, "\n")
	m.End(w.ID, end)
}
