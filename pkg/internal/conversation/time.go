package conversation

import "time"

// Time is an instant in Unix milliseconds. Zero means never.
type Time int64

// At converts a clock reading.
func At(t time.Time) Time { return Time(t.UnixMilli()) }

// Add returns the instant d later.
func (t Time) Add(d time.Duration) Time { return t + Time(d.Milliseconds()) }

// Sub returns the time from u to t.
func (t Time) Sub(u Time) time.Duration { return time.Duration(t-u) * time.Millisecond }

// UTC converts back to a clock reading.
func (t Time) UTC() time.Time { return time.UnixMilli(int64(t)).UTC() }

// backoff is 2, 4, 8, 16 and 32 seconds for the first tries, and then a minute.
func backoff(try int) time.Duration {
	return min(time.Second<<min(max(try, 1), 6), time.Minute)
}
