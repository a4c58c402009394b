// This file is part of stored format 1. The fold reads it, so a change here would change what old logs mean.

package clock

import "time"

// Backoff is 2, 4, 8, 16 and 32 seconds for the first tries, and then a minute.
func Backoff(try int) time.Duration {
	return min(time.Second<<min(max(try, 1), 6), time.Minute)
}
