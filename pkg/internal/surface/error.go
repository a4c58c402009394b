package surface

import (
	"errors"
	"time"
)

// Error is a failure to read from a surface or to post to it, with what may happen next. The cause may lie elsewhere,
// as when the file for a post cannot be loaded.
type Error struct {
	// Reason is a short code, which is logged and may be shown to people. It is never free text.
	Reason string
	// Retry is set if a later try may succeed, and Unsure if this one may have.
	Retry, Unsure bool
	// RetryAfter is how long we were asked to wait, if at all.
	RetryAfter time.Duration
}

func (e *Error) Error() string { return e.Reason }

// The reasons that the worker acts on. A surface may give any others.
const (
	// ReasonMessageGone means that the post to be changed was deleted.
	ReasonMessageGone = "message_not_found"
	// ReasonThreadGone means that the thread's root was deleted.
	ReasonThreadGone = "thread_not_found"
	// ReasonTooLarge means that a file, a thread or a list of members is over its limit.
	ReasonTooLarge = "too_large"
	// ReasonForeignHost means that a file is not kept by the surface, and ReasonNoAccess that the bot may not read it.
	ReasonForeignHost = "foreign_host"
	ReasonNoAccess    = "no_access"
)

// Classify returns the [*Error] in err, or the zero value for nil. Any other error counts as an interruption, after
// which nothing is known.
func Classify(err error) Error {
	if err == nil {
		return Error{}
	}
	if known, ok := errors.AsType[*Error](err); ok {
		return *known
	}
	return Error{Reason: "interrupted", Retry: true, Unsure: true}
}

// Reason returns an error's reason, and "" for nil.
func Reason(err error) string { return Classify(err).Reason }

// Temporary reports whether err is a failure that a later try may not meet.
func Temporary(err error) bool { return Classify(err).Retry }
