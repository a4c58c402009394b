package mcp

import (
	"net/http"
	"strings"
)

// Unauthorized means that the server turned a person's token away, and did nothing.
type Unauthorized struct{ Token string }

func (*Unauthorized) Error() string { return "the server did not accept the person's token" }

// SetBearer sets the token for every later request. A client is for one person, whose token may change.
func (c *Client) SetBearer(token string) { c.bearer.Store(&token) }

// send makes a request, and records the person's token if the server rejects it.
func (t *transport) send(req *http.Request) (*http.Response, error) {
	resp, err := t.base.RoundTrip(req)
	if err == nil && resp.StatusCode == http.StatusUnauthorized && t.bearer.Load() != nil {
		t.rejected.Store(&Unauthorized{strings.TrimPrefix(req.Header.Get("Authorization"), "Bearer ")})
	}
	return resp, err
}

// explain returns the rejection of a token in place of the SDK's error, which does not keep the status.
func (t *transport) explain(err error) error {
	if rejected := t.rejected.Load(); rejected != nil {
		return rejected
	}
	return err
}
