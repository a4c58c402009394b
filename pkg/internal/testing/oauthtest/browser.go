package oauthtest

import (
	"context"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
)

var (
	linkPattern  = regexp.MustCompile(`https?://[^\s|<>"]+/signin/start/[\w-]+`)
	proofPattern = regexp.MustCompile(`name="proof" value="(\w+)"`)
)

// LinkIn returns the sign-in link in a message, or "".
func LinkIn(text string) string { return linkPattern.FindString(text) }

// Browser is one person's browser. It keeps cookies, and takes a redirect only when told to.
type Browser struct {
	account string
	client  *http.Client
}

// Page is what a browser shows. Its status is zero if there was no answer.
type Page struct {
	Status    int
	URL, Text string
	Header    http.Header
}

// Next is where the page redirects to, or "".
func (p Page) Next() string { return p.Header.Get("Location") }

// NewBrowser returns a browser that is logged in to the issuer as account. The transport may be nil.
func NewBrowser(account string, transport http.RoundTripper) *Browser {
	jar, _ := cookiejar.New(nil) // It has no options to be wrong.
	return &Browser{account, &http.Client{
		Transport: transport, Jar: jar,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

func (b *Browser) do(ctx context.Context, method, address, form string) Page {
	req, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(form))
	if err != nil {
		return Page{Text: err.Error()}
	}
	req.Header.Set(accountHeader, b.account)
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	resp, err := b.client.Do(req)
	if err != nil {
		return Page{Text: err.Error()}
	}
	defer resp.Body.Close()
	text, _ := io.ReadAll(resp.Body) // A browser shows what it got.
	return Page{resp.StatusCode, address, string(text), resp.Header}
}

// Open goes to an address.
func (b *Browser) Open(ctx context.Context, address string) Page {
	return b.do(ctx, http.MethodGet, address, "")
}

// Submit presses a page's button. A page without one stays as it is.
func (b *Browser) Submit(ctx context.Context, p Page) Page {
	proof := proofPattern.FindStringSubmatch(p.Text)
	if proof == nil {
		return p
	}
	return b.do(ctx, http.MethodPost, p.URL, url.Values{"proof": {proof[1]}}.Encode())
}

// Follow takes redirects until there is none.
func (b *Browser) Follow(ctx context.Context, p Page) Page {
	for p.Next() != "" {
		p = b.Open(ctx, p.Next())
	}
	return p
}

// SignIn goes all the way from a link.
func (b *Browser) SignIn(ctx context.Context, link string) Page {
	return b.Follow(ctx, b.Submit(ctx, b.Open(ctx, link)))
}
