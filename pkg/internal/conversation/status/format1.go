// This file is part of stored format 1. The fold reads it, so a change here would change what old logs mean.

package status

import "time"

const (
	// longestSlice is how long a lost worker may have gone without updating, and how late a stalled one may still do so.
	longestSlice = 16 * time.Minute
	// maxTries gives up after about a day.
	maxTries = 32
)
