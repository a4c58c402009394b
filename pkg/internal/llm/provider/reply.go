package provider

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/baton-agent/baton/pkg/model"
)

const (
	maxReplyBytes = 4 << 20
	maxBlocks     = 1024
)

type blockKind int

const (
	textBlock blockKind = iota
	callBlock
	reasoningBlock
)

// block is a part that is still arriving.
type block struct {
	kind blockKind
	// body is the text, the call's arguments or the reasoning.
	body            strings.Builder
	id, name, phase string
	// whole is the body as the service sent it in one piece. It is used only if none was streamed.
	whole string
	// toOpaque turns the body of a reasoning block into what is stored and sent back, or "" if it is of no use.
	toOpaque func(body string) string
	// signature is Claude's proof of a reasoning block.
	signature strings.Builder
}

// reply gathers a stream into a response.
type reply struct {
	api    string
	onText func(string)
	// stop is set by the stream's final event, and by nothing else.
	stop    model.Stop
	refused bool
	// failed is set if the final event gave a failure as its reason. The stream is read on, since its usage comes last.
	failed error
	meter

	blocks   []*block
	byKey    map[blockKey]*block
	lastText *block
	size     int
}

// blockKey is how a service refers to a block in its stream.
type blockKey struct {
	kind  blockKind
	index int64
}

// at returns the block of a kind that the service knows by an index, and starts it if need be.
func (r *reply) at(kind blockKind, index int64) *block {
	if b := r.byKey[blockKey{kind, index}]; b != nil {
		return b
	}
	return r.start(kind, index)
}

func (r *reply) start(kind blockKind, index int64) *block {
	if r.byKey == nil {
		r.byKey = map[blockKey]*block{}
	}
	b := &block{kind: kind}
	r.byKey[blockKey{kind, index}] = b
	r.blocks = append(r.blocks, b)
	return b
}

func (r *reply) write(b *block, delta string) {
	r.size += len(delta)
	b.body.WriteString(delta)
	if b.kind != textBlock || delta == "" {
		return
	}
	if r.lastText != nil && r.lastText != b {
		r.onText("\n\n") // As model.Text joins them.
	}
	r.lastText = b
	r.onText(delta)
}

func (r *reply) setWhole(b *block, whole string) {
	r.size += len(whole)
	b.whole = whole
}

func (r *reply) sign(b *block, delta string) {
	r.size += len(delta)
	b.signature.WriteString(delta)
}

// refuse takes the words of a refusal, which OpenAI sends beside an ordinary stop reason.
func (r *reply) refuse(b *block, delta string) {
	r.refused = r.refused || delta != ""
	r.write(b, delta)
}

// unlessEnded ignores an error that comes after the final event, when only the usage is still missing.
func (r *reply) unlessEnded(err error) error {
	if r.stop != "" {
		return nil
	}
	return err
}

// end records any service's stop reason. One table serves them all, as no two use a word differently.
func (r *reply) end(reason string) {
	switch reason {
	case "max_tokens", "model_context_window_exceeded", "pause_turn", "length", "model_length", "max_output_tokens":
		r.stop = model.Truncated
	case "refusal", "guardrail_intervened", "content_filtered", "content_filter":
		r.stop = model.Refused
	case "malformed_model_output", "malformed_tool_use", "error", "abort", "insufficient_system_resource":
		r.failed = fmt.Errorf("the model stopped with %s", reason)
	default:
		r.stop = model.Finished
	}
}

// afterEvent passes on what the call has used so far, and fails a response that has grown too large.
func (r *reply) afterEvent() error {
	r.reportUsage()
	if r.size > maxReplyBytes || len(r.blocks) > maxBlocks {
		return fmt.Errorf("%w: over %d MiB or %d parts", errTooLarge, maxReplyBytes>>20, maxBlocks)
	}
	return nil
}

func (r *reply) response() *model.Response {
	resp := &model.Response{Stop: r.stop, Usage: r.usage}
	if r.refused {
		resp.Stop = model.Refused
	}
	ids := map[string]bool{"": true}
	for _, b := range r.blocks {
		body := cmp.Or(b.body.String(), b.whole)
		switch b.kind {
		case textBlock:
			if !blank(body) {
				resp.Parts = append(resp.Parts, model.Part{Text: body, Phase: b.phase})
			}
		case reasoningBlock:
			if opaque := b.toOpaque(body); opaque != "" {
				resp.Parts = append(resp.Parts, model.Part{Reasoning: &model.Reasoning{Opaque: r.api + ":" + opaque}})
			}
		case callBlock:
			if ids[b.id] { // Local servers leave ids out, or repeat one.
				b.id = "call_" + rand.Text()
			}
			ids[b.id] = true
			// A call without arguments streams none. In a response that was cut off, they may be yet to come.
			if r.stop == model.Finished {
				body = cmp.Or(body, "{}")
			}
			resp.Parts = append(resp.Parts, model.Part{Call: &model.Call{ID: b.id, Name: b.name, Input: body}})
		}
	}
	return resp
}

func containsAny(s string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s, part) })
}

func blank(text string) bool { return strings.TrimSpace(text) == "" }
