package ingress

import (
	"cmp"
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"html"
	"log/slog"
	"net/http"
	"net/url"
	"strings"

	"github.com/aws/aws-lambda-go/events"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	"github.com/baton-agent/baton/pkg/internal/metrics"
	"github.com/baton-agent/baton/pkg/internal/tools/signin/link"
)

const maxCode = 8 << 10

type (
	request  = events.LambdaFunctionURLRequest
	response = events.LambdaFunctionURLResponse
)

var errOtherBrowser = &refusal{
	http.StatusForbidden, "this sign-in was not started in this browser, or the browser keeps no cookies",
}

// handleSignIn serves a person's browser. It calls no other server: the worker trades the code for a token.
func (h *handler) handleSignIn(ctx context.Context, req request, log *slog.Logger) response {
	resp, err := h.serveSignIn(ctx, req, log)
	if errors.Is(err, link.ErrGone) {
		err = &refusal{http.StatusGone, err.Error()}
	}
	if r, refused := errors.AsType[*refusal](err); refused {
		log.Warn("request refused", "status", r.status, "error", err)
		h.p.Metrics.Count(metrics.RejectedRequests, 1)
		return page(r.status, "This page changed nothing", "<p>The reason: "+html.EscapeString(r.why)+".</p>"+
			"<p>If you asked to connect an account, look at the thread in Slack, "+
			"and press <b>Send the link again</b> if it is still waiting. "+
			"If someone sent you here, close this page, and do not give them its address.</p>")
	} else if err != nil {
		log.Error("request failed", "error", err)
		h.p.Metrics.Count(metrics.IngressErrors, 1)
		return page(http.StatusServiceUnavailable, "Please try again",
			"<p>That could not be stored just now. Reload this page.</p>")
	}
	return resp
}

func (h *handler) serveSignIn(ctx context.Context, req request, log *slog.Logger) (response, error) {
	secret, starts := strings.CutPrefix(req.RawPath, link.StartPath)
	server, returns := strings.CutPrefix(req.RawPath, link.CallbackPath)
	switch method := req.RequestContext.HTTP.Method; {
	case starts && method == http.MethodGet:
		return h.showLink(ctx, req, link.Hash(secret))
	case starts && method == http.MethodPost:
		return h.useLink(ctx, req, link.Hash(secret))
	case returns && method == http.MethodGet:
		return h.takeAnswer(ctx, req, server, log)
	case starts || returns:
		return response{}, &refusal{http.StatusMethodNotAllowed, "that method is not allowed here"}
	}
	return response{}, &refusal{http.StatusNotFound, "there is no such page"}
}

// liveLink also returns the cookie that this browser has for the link, if any.
func (h *handler) liveLink(ctx context.Context, req request, id string) (l link.Link, cookie string, err error) {
	l, err = link.Load(ctx, h.p.Store, id)
	if err != nil {
		return l, "", err
	}
	if h.p.Now().After(l.Expires) {
		return l, "", link.ErrGone
	}
	jar := http.Request{Header: http.Header{"Cookie": append([]string{req.Headers["cookie"]}, req.Cookies...)}}
	if c, err := jar.Cookie(cookieName(l)); err == nil {
		cookie = c.Value
	}
	return l, cookie, nil
}

// unusedLink counts a link as unused for the browser that used it, until it is answered, so that Back and a double click work.
func (h *handler) unusedLink(ctx context.Context, req request, id string) (link.Link, string, error) {
	l, cookie, err := h.liveLink(ctx, req, id)
	if err == nil && (l.Answered() || l.Browser != "" && l.Browser != link.Hash(cookie)) {
		err = link.ErrGone
	}
	return l, cookie, err
}

func cookieName(l link.Link) string {
	if l.Secure { // The prefix keeps a neighbouring host from setting it.
		return "__Host-baton-" + l.ID[:16]
	}
	return "baton-" + l.ID[:16]
}

// showLink says whose link it is. It uses nothing up, since scanners and previews fetch links too.
func (h *handler) showLink(ctx context.Context, req request, id string) (response, error) {
	l, cookie, err := h.unusedLink(ctx, req, id)
	if err != nil {
		return response{}, err
	}
	cookie = cmp.Or(cookie, h.p.NewID()+h.p.NewID())
	to, err := url.Parse(l.AuthURL)
	if err != nil {
		return response{}, err
	}
	resp := page(http.StatusOK, "Connect "+l.Server, fmt.Sprintf(
		`<p>This lets <b><bdi>%s</bdi></b> (Slack id %s) use <b>%s</b> through the assistant, `+
			`with the account that you sign in to next.</p>`+
			`<p><b>Go on only if that is you, and the assistant itself has just sent you this link</b>, `+
			`in a message marked “Only visible to you”. `+
			`If a person sent it to you, they would be able to act as you: close this page.</p>`+
			`<form method="post"><input type="hidden" name="proof" value="%s"><button>That is me. Continue to %s</button></form>`,
		html.EscapeString(l.Person.Label()), html.EscapeString(l.Person.ID), html.EscapeString(l.Server), proof(cookie),
		html.EscapeString(to.Host)))
	resp.Cookies = []string{(&http.Cookie{ //nolint:gosec // The local stack has no HTTPS.
		Name: cookieName(l), Value: cookie, Path: "/", MaxAge: int(3 * link.Life.Seconds()), Secure: l.Secure,
		HttpOnly: true, SameSite: http.SameSiteLaxMode,
	}).String()}
	return resp, nil
}

// proof shows that a form came from the page that was given to this browser, so that no other site can skip the warning.
func proof(cookie string) string { return link.Hash("form " + cookie) }

// useLink ties the link to this browser, and sends that on to the issuer.
func (h *handler) useLink(ctx context.Context, req request, id string) (response, error) {
	l, cookie, err := h.unusedLink(ctx, req, id)
	if err != nil {
		return response{}, err
	}
	body, err := rawBody(req)
	if err != nil {
		return response{}, err
	}
	form, _ := url.ParseQuery(string(body)) // A broken form has no proof.
	if cookie == "" || subtle.ConstantTimeCompare([]byte(form.Get("proof")), []byte(proof(cookie))) != 1 {
		return response{}, errOtherBrowser
	}
	used := l
	used.Browser = link.Hash(cookie)
	resp := page(http.StatusSeeOther, "Connect "+l.Server, "")
	resp.Headers["Location"] = l.AuthURL
	return resp, link.Advance(ctx, h.p.Store, l, used, h.p.Now())
}

// takeAnswer keeps the issuer's first answer, and tells the person's home. A reload sends the same mail again.
func (h *handler) takeAnswer(ctx context.Context, req request, server string, log *slog.Logger) (response, error) {
	query, _ := url.ParseQuery(req.RawQueryString) // What is broken is missing.
	l, cookie, err := h.liveLink(ctx, req, query.Get("state"))
	answered := l
	answered.Code = query.Get("code")
	answered.Refusal = link.SafeCode(query.Get("error"))
	if answered.Refusal != "" {
		answered.Code = ""
	}
	issuer := query.Get("iss")
	wrongIssuer := issuer != l.Issuer && (issuer != "" || l.NamesIssuer)
	switch {
	case err != nil:
	case cookie == "" || l.Browser != link.Hash(cookie):
		err = errOtherBrowser
	case server != l.Server || wrongIssuer:
		err = &refusal{http.StatusForbidden, "the answer is not from the server that was asked"}
	case !answered.Answered() || len(answered.Code) > maxCode:
		err = &refusal{http.StatusBadRequest, "the answer has no usable code"}
	case l.Answered() && (l.Code != answered.Code || l.Refusal != answered.Refusal):
		err = link.ErrGone
	default:
		err = link.Advance(ctx, h.p.Store, l, answered, h.p.Now())
	}
	if err != nil {
		return response{}, err
	}
	home := ident.Home(l.Person.ID)
	if err := h.p.Deliver(ctx, home, conversation.Mail{
		ID: "link:" + l.ID, Kind: mail.KindHome, SentAt: conversation.At(h.p.Now()), From: l.Person.ID,
		Home: &mail.HomeRequest{Tab: "home", Link: l.ID},
	}); err != nil {
		return response{}, fmt.Errorf("%s: %w", home, err)
	}
	log.Info("delivered", "conversation", home, "kind", "sign-in", "server", l.Server)
	if answered.Refusal != "" {
		body := "<p>The server answered <code>" + answered.Refusal + "</code>. You can close this page.</p>"
		return page(http.StatusOK, "Not connected", body), nil
	}
	return page(http.StatusOK, "Go back to Slack", "<p>The thread will show when "+html.EscapeString(l.Server)+
		" is connected. You can close this page, and unlink the account at any time on the app's Home tab.</p>"), nil
}

// page takes a title as text, and a body as HTML.
func page(status int, title, body string) response {
	return response{
		StatusCode: status,
		Headers: map[string]string{
			"Content-Type": "text/html; charset=utf-8", "X-Content-Type-Options": "nosniff",
			"Cache-Control": "no-store", "Referrer-Policy": "no-referrer",
			"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'",
		},
		Body: fmt.Sprintf(`<!doctype html><html lang="en"><meta charset="utf-8">`+
			`<meta name="viewport" content="width=device-width, initial-scale=1">`+
			`<title>%[1]s</title><style>:root{color-scheme:light dark}`+
			`body{font:1.1rem/1.5 system-ui;max-width:36rem;margin:4rem auto;padding:0 1rem}`+
			`button{font:inherit;padding:.5rem 1rem}</style><h1>%[1]s</h1>%[2]s</html>`, html.EscapeString(title), body),
	}
}
