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

// patience is the wait before another try at something that may go on failing for hours. It is [backoff] for the
// first ten tries, and then grows by an eighth with each, up to an hour. A day of failure is then about sixty tries.
func patience(try int) time.Duration {
	wait := backoff(try)
	for n := 10; n < try && wait < time.Hour; n++ {
		wait += wait / 8
	}
	return min(wait, time.Hour)
}

// clockSlack is how far Slack's clock and ours may differ where it matters which of two things came first.
const clockSlack = 250 * time.Millisecond

// retryAt is when to try again after a number of tries: at the service's hint, or else by [patience].
func (d *decision) retryAt(tries int, hint time.Duration) Time {
	if hint <= 0 {
		hint = d.jitter(patience(tries + 1))
	}
	return d.Now.Add(min(hint, time.Hour))
}
