package provider

import (
	"cmp"

	"github.com/baton-agent/baton/pkg/internal/text/tokens"
	"github.com/baton-agent/baton/pkg/model"
)

// meter is the part of a [reply] that counts tokens.
type meter struct {
	req *model.Request
	// usage is what the service has reported, and sizeAtCount is how large the reply was at that time.
	usage       model.Usage
	sizeAtCount int
	// inputEstimate is kept because working it out reads the whole request.
	inputEstimate int
}

// count records the service's running totals. A zero means that the event left that total out.
func (r *reply) count(input, output, cacheRead, cacheWrite int64) {
	u := &r.usage
	u.Input = cmp.Or(int(input), u.Input)
	u.Output = cmp.Or(int(output), u.Output)
	u.CacheRead = cmp.Or(int(cacheRead), u.CacheRead)
	u.CacheWrite = cmp.Or(int(cacheWrite), u.CacheWrite)
	if output > 0 {
		r.sizeAtCount = r.size
	}
}

// estimate stands in for the usage that a server did not report, so that the caps on spend still hold.
func (r *reply) estimate() model.Usage {
	if r.inputEstimate == 0 {
		r.inputEstimate = len(encode(r.req))/tokens.BytesPerToken + 1
	}
	return model.Usage{Input: r.inputEstimate, Output: r.size / tokens.BytesPerToken}
}

// usedSoFar is what the call has used if it ends here. Most services report usage only in their last event, and charge
// for a broken stream all the same, so what has come since the last report is estimated.
func (r *reply) usedSoFar() model.Usage {
	if r.usage == (model.Usage{}) && r.size > 0 {
		return r.estimate()
	}
	used := r.usage
	used.Output += (r.size - r.sizeAtCount) / tokens.BytesPerToken
	return used
}

func (r *reply) reportUsage() {
	if r.req.OnUsage != nil {
		r.req.OnUsage(r.usedSoFar())
	}
}
