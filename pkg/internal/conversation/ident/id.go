// Package ident says who and where: the ids of conversations, and the people and places in them.
package ident

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// ID names a conversation. It is safe in keys, logs and URLs.
type ID string

var idPattern = regexp.MustCompile(`^[a-z]+:[A-Za-z0-9._:-]{1,200}$`)

// Valid reports whether the id is well formed.
func (id ID) Valid() bool { return idPattern.MatchString(string(id)) }

// Kind is the part of an id before its first colon. For a thread, it names the surface.
type Kind string

// The kinds of conversation that are not threads.
const (
	KindAPI      Kind = "api"
	KindChild    Kind = "child"
	KindSchedule Kind = "schedule"
	// KindHome is one person's home page, where they see their schedules and linked accounts.
	KindHome Kind = "home"
)

// Kind says what the conversation is.
func (id ID) Kind() Kind {
	kind, _, _ := strings.Cut(string(id), ":")
	return Kind(kind)
}

// IsThread reports whether the conversation is a thread on a surface, where people read what is posted.
func (id ID) IsThread() bool {
	others := []Kind{KindAPI, KindChild, KindSchedule, KindHome}
	return strings.Contains(string(id), ":") && !slices.Contains(others, id.Kind())
}

// Relays reports whether the conversation has no people of its own, and reaches them through another conversation.
func (id ID) Relays() bool { return id.Kind() == KindChild || id.Kind() == KindSchedule }

// Home returns the conversation of a person's home page.
func Home(person string) ID { return ID(string(KindHome) + ":" + person) }

// HomeOf returns the person whose home page the conversation is.
func (id ID) HomeOf() string { return strings.TrimPrefix(string(id), string(Home(""))) }

// Child returns the conversation of the sub-agent that a wait of this one starts.
func (id ID) Child(wait int) ID { return ID(fmt.Sprint(id.childPrefix(), wait)) }

// IsChildOf reports whether the conversation was started by parent.
func (id ID) IsChildOf(parent ID) bool { return strings.HasPrefix(string(id), parent.childPrefix()) }

func (id ID) childPrefix() string { return fmt.Sprintf("%s:%s.", KindChild, Digest(id)) }

// Thread is a place on a surface.
type Thread struct {
	// Surface is empty for [Format1Surface].
	Surface Kind   `json:"surface,omitempty"`
	Channel string `json:"channel"`
	// TS is the surface's id for the thread's first message. It is empty for the top of the channel.
	TS string `json:"ts"`
}

// ID names the thread's conversation. It has no team, since one thread's senders may be in several.
func (t Thread) ID() ID {
	return ID(string(cmp.Or(t.Surface, Format1Surface)) + ":" + t.Channel + ":" + t.TS)
}

// Thread returns the thread that the id names, if it names one.
func (id ID) Thread() (Thread, bool) {
	parts := strings.SplitN(string(id), ":", 3)
	if !id.IsThread() || len(parts) < 3 {
		return Thread{}, false
	}
	thread := Thread{Channel: parts[1], TS: parts[2]}
	if id.Kind() != Format1Surface {
		thread.Surface = id.Kind()
	}
	return thread, true
}
