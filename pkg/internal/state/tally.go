package state

import (
	"fmt"
	"strconv"

	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
)

// Tally is what a daily cap counts.
type Tally struct {
	MicroDollars int64
	Tokens       int64
}

// receiptSlots keeps a tally with all its receipts under a kilobyte, which is one write unit.
const receiptSlots = 64

// Receipt is what a tally keeps of a write, so that a repeat is not counted. It stays in its slot until another write
// falls into the same one. A repeat after that counts again, which errs on the side of spending less.
func Receipt(writeID string) (slot, value string) {
	digest := ident.Digest(writeID)
	n, _ := strconv.ParseUint(digest[:2], 16, 8) // A digest is hex.
	return fmt.Sprintf("w%02d", n%receiptSlots), digest[2:10]
}
