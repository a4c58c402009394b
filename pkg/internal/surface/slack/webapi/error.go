package webapi

import (
	"context"
	"errors"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/slack-go/slack"
)

// Error is every error of this package.
type Error struct {
	// Reason is Slack's error code, one of the constants here, or "http_" and a status. It is never free text.
	Reason string
	// Retry is set if a later try may succeed, and Unsure if this one may have.
	Retry, Unsure bool
	// RetryAfter is how long Slack asked us to wait, if it did.
	RetryAfter time.Duration
}

func (e *Error) Error() string { return "slack: " + e.Reason }

// The reasons that are ours, and those of Slack's that callers act on.
const (
	ReasonRateLimited = "ratelimited"
	// ReasonThreadGone means that the thread's root was deleted.
	ReasonThreadGone = "thread_not_found"
	// ReasonMessageGone means that the message to be changed was deleted.
	ReasonMessageGone      = "message_not_found"
	ReasonStoppedByUser    = "stopped_by_user"
	ReasonNoToken          = "missing_token"
	ReasonTokenUnavailable = "token_unavailable" //nolint:gosec // A reason, not a credential.
	ReasonCancelled        = "cancelled"
	ReasonTimeout          = "timeout"
	ReasonUnreachable      = "unreachable"
	// ReasonNoAnswer means that the connection broke, or that the answer made no sense.
	ReasonNoAnswer = "no_answer"
	// ReasonTooLarge means that a file, a thread or a list of members is over its limit.
	ReasonTooLarge = "too_large"
	ReasonEmpty    = "empty"
	// ReasonForeignHost means that a file is not at Slack, and ReasonNoAccess that the bot may not read it.
	ReasonForeignHost = "foreign_host"
	ReasonNoAccess    = "no_access"
)

// Reason returns the reason of an error of this package, and "" for nil.
func Reason(err error) string {
	if err == nil {
		return ""
	}
	return classify(err).Reason
}

func is(err error, reasons ...string) bool { return slices.Contains(reasons, Reason(err)) }

// except turns the refusals that mean "it is so already" into success.
func except(err error, reasons ...string) error {
	if is(err, reasons...) {
		return nil
	}
	return err
}

// needsOperator reports whether only a change to the app or its token helps. Waiting for that loses nothing.
func needsOperator(reason string) bool {
	switch reason {
	case ReasonNoToken, "not_authed", "invalid_auth", "token_revoked", "token_expired", "account_inactive", "missing_scope",
		"not_allowed_token_type", "team_access_not_granted", "accesslimited", "two_factor_setup_required":
		return true
	}
	return false
}

func classify(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	if limited, ok := errors.AsType[*slack.RateLimitedError](err); ok {
		return &Error{Reason: ReasonRateLimited, Retry: true, RetryAfter: min(max(limited.RetryAfter, time.Second), time.Hour)}
	}
	if refusal, ok := errors.AsType[slack.SlackErrorResponse](err); ok {
		return classifyCode(refusal.Err)
	}
	if status, ok := errors.AsType[slack.StatusCodeError](err); ok {
		if status.Code == http.StatusTooManyRequests {
			return classifyCode(ReasonRateLimited)
		}
		// The API refuses with status 200, so any other comes from something on the way, which may mend.
		return &Error{Reason: "http_" + strconv.Itoa(status.Code), Retry: true, Unsure: status.Code/100 != 4 || status.Code == http.StatusRequestTimeout}
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		return &Error{Reason: ReasonUnreachable, Retry: true}
	}
	reason := ReasonNoAnswer
	if errors.Is(err, context.DeadlineExceeded) {
		reason = ReasonTimeout
	} else if errors.Is(err, context.Canceled) {
		reason = ReasonCancelled
	}
	return &Error{Reason: reason, Retry: true, Unsure: true}
}

func classifyCode(code string) *Error {
	switch code {
	case ReasonRateLimited, "rate_limited":
		return &Error{Reason: ReasonRateLimited, Retry: true}
	case "service_unavailable", "team_added_to_org", "org_login_required", "invalid_cursor":
		return &Error{Reason: code, Retry: true}
	case "internal_error", "fatal_error", "request_timeout":
		return &Error{Reason: code, Retry: true, Unsure: true}
	}
	if code == "" || len(code) > 64 || strings.Trim(code, "abcdefghijklmnopqrstuvwxyz0123456789_") != "" {
		return &Error{Reason: ReasonNoAnswer, Retry: true, Unsure: true}
	}
	return &Error{Reason: code, Retry: needsOperator(code)}
}
