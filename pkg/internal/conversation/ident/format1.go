// This file is part of stored format 1. The fold reads it, so a change here would change what old logs mean.

package ident

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/baton-agent/baton/pkg/internal/conversation/codec"
)

// Format1Surface is the surface of every thread, channel and person that is stored without naming one.
const Format1Surface Kind = "slack"

// Digest is a short stable hash of its parts: 16 hex digits.
func Digest(parts ...any) string {
	hash := sha256.New()
	for _, part := range parts {
		_, _ = fmt.Fprint(hash, part, "\x00") // Writing to a hash cannot fail.
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

// UnmarshalText refuses a name from a newer release.
func (v *Via) UnmarshalText(text []byte) error {
	return codec.OneOf(v, text, "way of asking", ViaAPI, ViaTrigger, ViaSchedule)
}
