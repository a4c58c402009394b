package wait

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/baton-agent/baton/pkg/internal/conversation/outbox"
)

// ActionDecide begins the action of a wait's buttons. A colon and the choice follow, and the value is the wait's id.
const ActionDecide = "baton_decide"

// Button returns the button that makes one of the wait's choices.
func (w *Wait) Button(label, choice string) outbox.Button {
	return outbox.Button{Label: label, Action: ActionDecide + ":" + choice, Value: strconv.Itoa(w.ID)}
}

// Card is a post that shows a wait, and is changed as the wait goes on.
type Card struct {
	Post int `json:"post"`
	// Posted is set once the post stands, and TS if it surely stands only once.
	Posted bool   `json:"posted,omitempty"`
	TS     string `json:"ts,omitempty"`
	// Digest is that of what the card shows.
	Digest string `json:"look"`
}

// CardDrawn records what one of a wait's cards shows, or is about to.
type CardDrawn struct {
	Wait int `json:"wait"`
	Card
}

func (w *Wait) cardIndex(post int) int {
	return slices.IndexFunc(w.Cards, func(c Card) bool { return c.Post == post })
}

// ShownBy returns the open wait that a post is a card of, or nil.
func (s *State) ShownBy(post int) *Wait {
	return s.FindOpen(func(w *Wait) bool { return w.cardIndex(post) >= 0 })
}

// DrawCard folds [CardDrawn].
func (s *State) DrawCard(ev *CardDrawn) error {
	w := s.IfOpen(ev.Wait)
	if w == nil {
		return fmt.Errorf("no open wait %d", ev.Wait)
	}
	if i := w.cardIndex(ev.Post); i >= 0 {
		w.Cards[i].Digest = ev.Digest
	} else {
		w.Cards = append(w.Cards, ev.Card)
	}
	return nil
}

// CardPosted folds the end of a post, if that is a card. ts is empty if the post was given up.
func (s *State) CardPosted(p *outbox.Post, ts string) {
	w := s.ShownBy(p.ID)
	if w == nil {
		return
	}
	card := &w.Cards[w.cardIndex(p.ID)]
	card.Posted = ts != ""
	if !p.Unsure { // Otherwise an earlier copy may be the one that stays.
		card.TS = ts
	}
}

// Show posts a wait's cards, if the conversation has a thread.
func (m Machine) Show(w *Wait) {
	if !m.ID.IsThread() {
		return
	}
	if w.Kind() == KindSignIn && !m.Outbox.Can.Private {
		m.sendLink(w) // That ends the wait, so no card promises a link.
		return
	}
	for _, card := range m.Renderer.Cards(w) {
		post := m.Outbox.Queue(w.Turn, card)
		m.Emit(&CardDrawn{Wait: w.ID, Card: Card{Post: post, Digest: card.Digest()}})
	}
	if w.Kind() == KindSignIn {
		m.sendLink(w)
	}
}

func (m Machine) sendLink(w *Wait) {
	// Whoever opens the link connects their account in the requester's name, so it is never said openly.
	if !m.Outbox.Can.Private {
		m.End(w.ID, End{Ending: Broken, Text: "the link cannot be sent privately here"})
		return
	}
	m.Outbox.Queue(w.Turn, outbox.SignInLink{
		To: w.Actor.ID, Wait: w.ID, Agent: w.Agent, Server: As[SignIn](w).Server, Name: w.Actor.Name,
	})
}

// Redraw changes the cards that no longer show the wait as it is.
func (m Machine) Redraw(w *Wait) {
	if len(w.Cards) == 0 || m.neverShown(w) {
		return
	}
	cards := m.Renderer.Cards(w)
	for i, now := range cards[:min(len(w.Cards), len(cards))] {
		before := w.Cards[i]
		switch {
		case now.Digest() == before.Digest:
		case m.Outbox.Can.Edit:
			m.Outbox.Edit(w.Turn, outbox.CardEdit{Card: now, Post: before.Post, TS: before.TS, Since: w.OpenedAt})
			if w.End == nil {
				m.Emit(&CardDrawn{Wait: w.ID, Card: Card{Post: before.Post, Digest: now.Digest()}})
			}
		case w.End != nil: // Without edits, only the ending is worth a new post.
			m.Outbox.Queue(w.Turn, now)
		}
	}
}

// neverShown reports whether a wait ended because its only card was given up, so that there is nothing to change.
func (m Machine) neverShown(w *Wait) bool {
	if w.End == nil || w.End.Ending != NotShown || len(w.Cards) != 1 {
		return false
	}
	return m.Outbox.State.Post(w.Cards[0].Post) == nil
}

// Undelivered ends the wait that needed a post which has been given up.
func (m Machine) Undelivered(p *outbox.Post, reason string) {
	if w := m.State.ShownBy(p.ID); w != nil && w.ForPeople() {
		m.End(w.ID, End{Ending: NotShown, Text: reason})
	}
	if link, ok := p.Body.(outbox.SignInLink); ok && !p.Unsure { // Or the card would promise a link that never comes.
		m.End(link.Wait, End{Ending: Broken, Text: "the link could not be sent: " + reason})
	}
}
