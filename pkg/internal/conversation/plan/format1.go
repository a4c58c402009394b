// This file is part of stored format 1. The fold reads it, so a change here would change what old logs mean.

package plan

import "github.com/baton-agent/baton/pkg/internal/conversation/codec"

// UnmarshalText refuses a name from a newer release.
func (s *State) UnmarshalText(text []byte) error {
	return codec.OneOf(s, text, "state of a stage", Pending, Gated, Cleared, Running, Done, Skipped, Failed, Blocked)
}
