package events

import (
	"cmp"
	"regexp"

	"github.com/baton-agent/baton/pkg/internal/conversation"
)

var (
	// messageLink is what Copy link gives. It has the message's timestamp without the dot, and for a reply its thread's.
	messageLink = regexp.MustCompile(`/archives/([A-Z0-9]+)/p(\d{1,12})(\d{6})(?:\S*[?&;]thread_ts=([\w.%]*\w))?`)
	// threadLink is a browser's address while a thread is open.
	threadLink = regexp.MustCompile(`/thread/([A-Z0-9]+)-(\d+\.\d+)`)
)

// ThreadOf returns the thread that a link to a message or to a thread leads to.
func ThreadOf(link string) (conversation.Thread, bool) {
	var thread conversation.Thread
	if m := messageLink.FindStringSubmatch(link); m != nil {
		thread = conversation.Thread{Channel: m[1], TS: cmp.Or(m[4], m[2]+"."+m[3])}
	} else if m := threadLink.FindStringSubmatch(link); m != nil {
		thread = conversation.Thread{Channel: m[1], TS: m[2]}
	}
	if !tsPattern.MatchString(thread.TS) {
		return conversation.Thread{}, false
	}
	return thread, true
}
