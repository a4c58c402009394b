package conversation

import (
	"errors"
	"strconv"
	"strings"
)

// seenBytes is the stored size of one element of [Remembered].
const seenBytes = 26

// Remembered is the one part of the state that grows with a conversation's age. Every turn reads it, so it is stored
// as one string: each hash, a colon and its time in base 36, with spaces between.
type Remembered []Seen

// MarshalText implements [encoding.TextMarshaler].
func (r Remembered) MarshalText() ([]byte, error) {
	text := make([]byte, 0, seenBytes*len(r))
	for i, seen := range r {
		if i > 0 {
			text = append(text, ' ')
		}
		text = strconv.AppendInt(append(append(text, seen.Hash...), ':'), int64(seen.At), 36)
	}
	return text, nil
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (r *Remembered) UnmarshalText(text []byte) error {
	*r = make(Remembered, 0, len(text)/seenBytes+1)
	for field := range strings.FieldsSeq(string(text)) {
		hash, digits, _ := strings.Cut(field, ":")
		at, err := strconv.ParseInt(digits, 36, 64)
		if err != nil {
			return errors.New("a remembered mail id has no time")
		}
		*r = append(*r, Seen{Hash: hash, At: Time(at)})
	}
	return nil
}
