// Package clock is how the core counts time. It never reads a real clock: the time is an input of each decision.
package clock

import "time"

// Time is an instant in Unix milliseconds. Zero means never.
type Time int64

// At converts a reading of a real clock.
func At(t time.Time) Time { return Time(t.UnixMilli()) }

// Add returns the instant d later.
func (t Time) Add(d time.Duration) Time { return t + Time(d.Milliseconds()) }

// Sub returns the time from u to t.
func (t Time) Sub(u Time) time.Duration { return time.Duration(t-u) * time.Millisecond }

// UTC converts back to a reading of a real clock.
func (t Time) UTC() time.Time { return time.UnixMilli(int64(t)).UTC() }

// Retry is the timer of something that failed and will be tried again.
type Retry struct {
	At    Time `json:"at,omitempty"`
	Tries int  `json:"tries,omitempty"`
}

// LongBackoff is the wait before another try at something that may go on failing for hours. It equals [Backoff] for
// the first ten tries, and then grows by an eighth with each, up to an hour. A day of failure takes about sixty tries.
func LongBackoff(try int) time.Duration {
	delay := Backoff(try)
	for n := 10; n < try && delay < time.Hour; n++ {
		delay += delay / 8
	}
	return min(delay, time.Hour)
}
