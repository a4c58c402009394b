package ingress

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	"github.com/baton-agent/baton/pkg/internal/conversation/wait"
	"github.com/baton-agent/baton/pkg/internal/tools/callback"
)

// maxResult is how much of a callback's body the model gets, in bytes.
const maxResult = 100000

// serveCallback takes a background tool's result. Every callback for one call is the same mail, so a repeat changes nothing.
func (h *handler) serveCallback(ctx context.Context, req request, body []byte, log *slog.Logger) (string, error) {
	path, _ := url.PathUnescape(req.RawPath) // A broken path is empty, and so forged.
	id, call, err := callback.Verify(ctx, h.p.Secrets, path)
	if errors.Is(err, callback.ErrForged) {
		return "", &refusal{http.StatusNotFound, err.Error()}
	} else if err != nil {
		return "", err
	}
	// The sender may echo its URL. That is redacted before the cut, which could leave half of it.
	text := strings.ReplaceAll(string(body), path[strings.LastIndexByte(path, '/')+1:], "…")
	if len(text) > maxResult {
		text = text[:maxResult] + fmt.Sprintf("\n\n[Cut off here: the whole result has %d bytes.]", len(body))
	}
	result := wait.End{Ending: wait.Done, Text: cmp.Or(strings.ToValidUTF8(text, "\uFFFD"), "[The callback had no body.]")}
	if err := h.p.Deliver(ctx, id, conversation.Mail{
		ID: wait.CallbackID(call), Kind: mail.KindEndWait, SentAt: conversation.At(h.p.Now()),
		EndWait: &wait.EndRequest{Call: call, End: result},
	}); err != nil {
		return "", fmt.Errorf("%s: %w", id, err)
	}
	log.Info("delivered", "conversation", id, "kind", "callback", "call", call)
	return "accepted\n", nil
}
