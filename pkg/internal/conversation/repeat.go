package conversation

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/baton-agent/baton/pkg/model"
)

const (
	// maxUnconfirmed is how many calls with an unknown outcome a conversation remembers.
	maxUnconfirmed = 100
	// repeatTimeout is how long the card for a repeat waits, if the tool's policy would have no card of its own.
	repeatTimeout = 24 * time.Hour
)

// callDigest is the same for calls that differ only in spacing or in the order of their keys.
func callDigest(c model.Call) string {
	decoder := json.NewDecoder(strings.NewReader(cmp.Or(strings.TrimSpace(c.Input), "{}")))
	decoder.UseNumber()
	var arguments map[string]any
	if decoder.Decode(&arguments) != nil {
		return Digest(c.Name, c.Input)
	}
	if len(arguments) == 0 {
		return Digest(c.Name)
	}
	canonical, _ := marshal(arguments) // What was decoded can be encoded.
	return Digest(c.Name, string(canonical))
}

// distrust remembers calls whose outcome is unknown, by their digests.
func (s *State) distrust(digests ...string) {
	for _, digest := range digests {
		if digest != "" && !slices.Contains(s.Unconfirmed, digest) {
			s.Unconfirmed = append(s.Unconfirmed[max(len(s.Unconfirmed)-maxUnconfirmed+1, 0):], digest)
		}
	}
}

// confirm forgets an unknown outcome, once the same call has been approved and has given a result.
func (s *State) confirm(c *Call) {
	if len(s.Unconfirmed) > 0 && c.ApprovedBy != "" && c.Replay != "" {
		digest := callDigest(c.Call)
		s.Unconfirmed = slices.DeleteFunc(slices.Clone(s.Unconfirmed), func(other string) bool { return other == digest })
	}
}

// repeatsUnknown reports whether a new call is the same as one that may already have had its effect.
func (d *decision) repeatsUnknown(c Call, v Verdict) bool {
	if c.Replay != "" || v.Replay == ReplaySafe {
		return false
	}
	digest := callDigest(c.Call)
	inBackground := d.s.openWait(func(w *Wait) bool { return w.Unsure && w.CallDigest == digest }) != nil
	return inBackground || slices.Contains(d.s.Unconfirmed, digest)
}

// repeatApproval is the card for such a call. It goes to the tool's own approvers, and "Always allow" does not cover it.
func repeatApproval(policy *Wait) *Wait {
	w := Wait{Kind: WaitApproval, Timeout: repeatTimeout}
	if policy != nil {
		w = *policy
	}
	w.Always, w.Repeat = false, true
	return &w
}

// roundDigest stands for the calls of a round and their results, given the last result to come. It is empty if the
// round has other calls open.
func (t *Turn) roundDigest(last int, r Result) string {
	var parts []any
	for _, c := range t.Calls {
		if c.ID == last {
			c.Result = &r
		}
		if c.Result == nil {
			return ""
		}
		parts = append(parts, callDigest(c.Call), c.Result.Text)
		for _, f := range c.Result.Files {
			parts = append(parts, f.Key)
		}
	}
	return Digest(parts...)[:8]
}

// countRound counts how many rounds in a row have been the same.
func (t *Turn) countRound(digest string) {
	switch digest {
	case "":
	case t.Round:
		t.Repeats++
	default:
		t.Round, t.Repeats = digest, 1
	}
}
