package model

import "time"

// Code classifies a failed call. It decides whether the turn retries, blocks or ends.
type Code string

// The failure codes.
const (
	LoginRequired       Code = "login_required"
	MissingAPIKey       Code = "missing_api_key"
	RateLimited         Code = "rate_limited"
	QuotaLimited        Code = "quota_limited"
	ProviderUnavailable Code = "provider_unavailable"
	InvalidAPIKey       Code = "invalid_api_key"
	ForbiddenConfig     Code = "forbidden_config"
	UnknownModel        Code = "unknown_model"
	Cancelled           Code = "cancelled"
	// ContextOverflow means that the request does not fit the model's window.
	ContextOverflow Code = "context_overflow"
	Unknown         Code = "unknown"
)

// Error is a classified failure.
type Error struct {
	Code Code
	// RetryAfter is the provider's hint, or zero.
	RetryAfter time.Duration
	// Err is the cause. Operators see it with secrets redacted; people in Slack never do.
	Err error
}

func (e *Error) Error() string {
	if e.Err == nil {
		return string(e.Code)
	}
	return string(e.Code) + ": " + e.Err.Error()
}

func (e *Error) Unwrap() error { return e.Err }
