package runner

import (
	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/surface"
)

// surfaceOf returns the surface on which a conversation's people are reached. A thread's or a home page's id names it.
// A child or a schedule has that of the person whom it works for, and "" until its log or its mail says who that is.
func surfaceOf(id conversation.ID, s *conversation.State, mailbox []conversation.Mail) ident.Kind {
	switch {
	case id.IsThread():
		return id.Kind()
	case id.Kind() == ident.KindHome:
		return surface.OfPerson(id.HomeOf())
	case s.Schedule.Definition != nil:
		return surface.OfActor(s.Schedule.Definition.Owner)
	case len(s.Turns) > 0:
		return surface.OfActor(s.Turns[0].Actor)
	}
	for _, m := range mailbox {
		if m.Task != nil {
			return surface.OfActor(m.Task.Actor)
		}
		if m.Order != nil && m.Order.Definition != nil {
			return surface.OfActor(m.Order.Definition.Owner)
		}
	}
	return ""
}
