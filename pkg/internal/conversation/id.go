package conversation

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"
)

// ID names a conversation. It is safe in keys, logs and URLs.
type ID string

var idPattern = regexp.MustCompile(`^[a-z]+:[A-Za-z0-9._:-]{1,200}$`)

// Valid reports whether the id is well formed.
func (id ID) Valid() bool { return idPattern.MatchString(string(id)) }

// Kind is the part of an id before its first colon.
type Kind string

// The kinds of conversation. A home is one person's App Home.
const (
	KindThread   Kind = "slack"
	KindAPI      Kind = "api"
	KindChild    Kind = "child"
	KindSchedule Kind = "schedule"
	KindHome     Kind = "home"
)

// Kind says what the conversation is.
func (id ID) Kind() Kind {
	kind, _, _ := strings.Cut(string(id), ":")
	return Kind(kind)
}

// Home returns the conversation of a person's App Home.
func Home(user string) ID { return ID(string(KindHome) + ":" + user) }

// Thread is a place in Slack.
type Thread struct {
	Channel string `json:"channel"`
	TS      string `json:"ts"`
}

// ID names the thread's conversation. It has no team, since one thread's senders may be in several.
func (t Thread) ID() ID { return ID("slack:" + t.Channel + ":" + t.TS) }

// Thread returns the Slack thread that the id names, if it names one.
func (id ID) Thread() (Thread, bool) {
	rest, ok := strings.CutPrefix(string(id), "slack:")
	channel, ts, cut := strings.Cut(rest, ":")
	return Thread{Channel: channel, TS: ts}, ok && cut
}

// Digest is a short stable hash of its parts: 16 hex digits.
func Digest(parts ...any) string {
	h := sha256.New()
	for _, p := range parts {
		_, _ = fmt.Fprint(h, p, "\x00")
	}
	return hex.EncodeToString(h.Sum(nil)[:8])
}
