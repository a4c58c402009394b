package conversation

import (
	"fmt"

	"github.com/baton-agent/baton/pkg/internal/text/clip"
	"github.com/baton-agent/baton/pkg/internal/text/markdown"
	"github.com/baton-agent/baton/pkg/model"
)

// Report is mail with something to say in a thread: a schedule's result, or a notice from a child or a schedule.
type Report struct {
	Text string `json:"text,omitempty"`
	// Notice is said at once. Anything else is a result, which waits its turn.
	Notice  bool        `json:"notice,omitempty"`
	File    *model.File `json:"file,omitempty"`
	Mention []string    `json:"mention,omitempty"`
	// Turn is the parent's turn that a child's notice belongs to.
	Turn int `json:"turn,omitempty"`
	// Opened is set if the first part of the text is the thread's root already.
	Opened bool `json:"opened,omitempty"`
	// Run is the schedule's number for the run, and Prompt is what it was asked.
	Run    int    `json:"run,omitempty"`
	Prompt string `json:"prompt,omitempty"`
}

// Receipt tells a schedule that a run's result could not be posted.
type Receipt struct {
	Run    int    `json:"run"`
	Reason string `json:"reason"`
}

// unposted is what is left to say of a report.
func (r *Report) unposted() []string {
	parts := markdown.Split(r.Text, PartLimit)
	if r.Opened && len(parts) > 0 {
		return parts[1:]
	}
	return parts
}

// queueReport opens a turn that needs no model, so that the result takes its place behind the work in the thread.
func (s *State) queueReport(m *Mail, e *Entry) {
	s.Joined = true
	if m.Report.Notice {
		return
	}
	t := s.openTurn(Actor{Person: Person{ID: m.From}, Via: ViaSchedule, Impersonal: true}, e)
	t.Report = m.Report
}

// ReportPosted puts a schedule's result in the transcript, so that a reply to it is understood.
type ReportPosted struct {
	Turn int `json:"turn"`
}

func (ev *ReportPosted) apply(s *State, e *Entry) error {
	return s.change(ev.Turn, func(t *Turn) {
		if t.enter(PhaseCompleting, e); t.Report == nil {
			return
		}
		text := fmt.Sprintf("You posted this in the thread, as the result of the scheduled task %q:\n\n%s", t.Report.Prompt, t.Report.Text)
		s.Aside = append(s.Aside, Message{Kind: Context, SentAt: e.At, Parts: []model.Part{{Text: clip.End(text, maxReport)}}})
		t.Report, t.HadOutput = &Report{Run: t.Report.Run}, true
	})
}

func (d *decision) postReport(t *Turn) {
	parts := t.Report.unposted()
	d.emit(&ReportPosted{Turn: t.ID})
	for _, text := range parts {
		d.say(Post{Kind: PostReply, Turn: t.ID, Text: text})
	}
}

func (d *decision) passOnNotice(r *Report) {
	if r.File != nil {
		d.announce(Post{Kind: PostNotice, Turn: r.Turn, File: r.File})
	}
	for _, text := range r.unposted() {
		d.announce(Post{Kind: PostNotice, Turn: r.Turn, Text: text, Mention: r.Mention})
	}
}
