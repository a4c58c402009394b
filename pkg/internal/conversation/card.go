package conversation

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

// ActionDecide begins the action of the buttons that send [MailDecision]; a colon and the choice follow. Their value is the wait's id.
const ActionDecide = "baton_decide"

// Card is a post that shows a wait, and is changed as the wait goes on.
type Card struct {
	Post int `json:"post"`
	// Posted is set once the post stands, and TS if it surely stands only once.
	Posted bool   `json:"posted,omitempty"`
	TS     string `json:"ts,omitempty"`
	// Look is a digest of what it shows.
	Look string `json:"look"`
}

func (w *Wait) button(label, choice string) Button {
	return Button{Label: label, Action: ActionDecide + ":" + choice, Value: strconv.Itoa(w.ID)}
}

// cards draws a wait as it stands. Text is ours alone; all that a model or a person wrote goes in Literal.
func (w *Wait) cards() []Post {
	switch w.Kind {
	case WaitApproval:
		return w.approvalCards()
	case WaitQuestion:
		return w.questionCards()
	case WaitPlan:
		return []Post{w.planCard()}
	case WaitSignIn:
		p := Post{Text: fmt.Sprintf("%s, I need you to connect your `%s` account. I have sent you a link that only you can see.", w.Actor.mention(), w.Server)}
		if p.Buttons = []Button{w.button("Send the link again", ChoiceLink)}; w.End != nil {
			p = Post{Text: fmt.Sprintf("%s was asked to connect `%s`.\n%s", w.Actor.mention(), w.Server, w.verdict("Connected"))}
		}
		return []Post{p}
	case WaitBackground, WaitChild:
	}
	return nil
}

// verdict says who ended a wait, how and when.
func (w *Wait) verdict(done string) string {
	words := map[WaitEnding]string{Approved: "Approved", Denied: "Denied", Done: done, Expired: "Expired", Withdrawn: "Withdrawn", Broken: "Failed"}[w.End.Ending]
	if words = "*" + cmp.Or(words, "Ended") + "*"; w.End.Always {
		words += ", for the rest of this thread too,"
	}
	if w.End.By != "" {
		words += " by " + decider(w.End.By)
	}
	return words + " " + slackDate(w.End.At)
}

// decider names a Slack user, or quotes an operator's principal.
func decider(id string) string {
	if strings.Trim(id, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789") == "" {
		return "<@" + id + ">"
	}
	return "`" + strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "`", "'").Replace(id) + "`"
}

// slackDate is shown in each reader's own time zone.
func slackDate(t Time) string {
	return fmt.Sprintf("<!date^%d^{date_short_pretty} at {time}|%s>", t/1000, t.UTC().Format("2 Jan 2006 at 15:04 UTC"))
}

// visible writes the characters that would hide or reorder text as JSON escapes, which mean the same.
func visible(text string) string {
	var b strings.Builder
	for _, r := range text {
		if r == '\n' || r == '\t' || unicode.IsGraphic(r) && !unicode.Is(unicode.Variation_Selector, r) {
			b.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&b, `\u%04x`, unit)
		}
	}
	return b.String()
}

// CardDrawn records what one of a wait's cards shows, or is about to.
type CardDrawn struct {
	Wait int `json:"wait"`
	Card
}

func (ev *CardDrawn) apply(s *State, _ *Entry) error {
	return s.changeWait(ev.Wait, func(w *Wait) {
		if c := find(w.Cards, func(c *Card) bool { return c.Post == ev.Post }); c != nil {
			c.Look = ev.Look
		} else {
			w.Cards = append(w.Cards, ev.Card)
		}
	})
}

func (s *State) changeWait(id int, f func(*Wait)) error {
	w := s.Wait(id)
	if w == nil || w.End != nil {
		return fmt.Errorf("no open wait %d", id)
	}
	f(w)
	return nil
}

// showing returns the open wait that a post is a card of.
func (s *State) showing(post int) (w *Wait, c *Card) {
	w = s.openWait(func(w *Wait) bool {
		c = find(w.Cards, func(c *Card) bool { return c.Post == post })
		return c != nil
	})
	return w, c
}

func (p Post) look() string { return Digest(p.Text, p.Literal, p.Footer, p.Buttons) }

func (d *decision) showCards(w *Wait) {
	if d.ID.Kind() != KindThread {
		return
	}
	for _, p := range w.cards() {
		p.ID, p.Kind, p.Turn = d.s.Last.Post+1, PostCard, w.Turn
		d.emit(&PostQueued{Post: p})
		d.emit(&CardDrawn{Wait: w.ID, Card: Card{Post: p.ID, Look: p.look()}})
	}
	if w.Kind == WaitSignIn {
		d.sendLink(w)
	}
}

// sendLink queues a sign-in link. It is made when the post is sent, so the log never holds one.
func (d *decision) sendLink(w *Wait) {
	d.emit(&PostQueued{Post: Post{
		ID: d.s.Last.Post + 1, Kind: PostNotice, Turn: w.Turn, Only: w.Actor.ID,
		SignIn: &SignIn{Wait: w.ID, Agent: w.Agent, Server: w.Server, Name: w.Actor.Name},
	}})
}

// redraw changes the cards that no longer show the wait as it is.
func (d *decision) redraw(w *Wait) {
	if w.End != nil && w.End.Ending == Unshown && len(w.Cards) == 1 && d.s.post(w.Cards[0].Post) == nil {
		return
	}
	cards := w.cards()
	for i, p := range cards[:min(len(w.Cards), len(cards))] {
		c := w.Cards[i]
		if p.look() == c.Look {
			continue
		}
		stale := slices.IndexFunc(d.s.Outbox, func(o Post) bool { return o.Edits == c.Post && !o.Start.open() })
		if stale >= 0 {
			d.emit(&PostEnded{Post: d.s.Outbox[stale].ID, Reason: "superseded"})
		}
		p.ID, p.Kind, p.Turn, p.Edits, p.TS, p.Since = d.s.Last.Post+1, PostCard, w.Turn, c.Post, c.TS, w.OpenedAt
		d.emit(&PostQueued{Post: p})
		if w.End == nil {
			d.emit(&CardDrawn{Wait: w.ID, Card: Card{Post: c.Post, Look: p.look()}})
		}
	}
}
