package stack

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/baton-agent/baton/pkg/batontest"
)

func TestStandInRefusesWhatItCannotSay(t *testing.T) {
	s := &Stack{Slack: &Workspace{Slack: batontest.NewSlack(batontest.SlackOptions{})}}
	for _, c := range []struct {
		form, origin string
		status       int
		want         string
	}{
		{"text=+", "", http.StatusBadRequest, "needs a text"},
		{"text=" + strings.Repeat("x", maxText+1), "", http.StatusBadRequest, "needs a text"},
		{"text=%zz", "", http.StatusBadRequest, "--data-urlencode"},
		{"text=hi&channel=general", "", http.StatusBadRequest, "channel must be"},
		{"text=hi&user=" + batontest.SlackBotUser, "", http.StatusBadRequest, "user must be"},
		{"text=hi&mention=maybe", "", http.StatusBadRequest, "mention must be"},
		{"text=hi&wait=1h", "", http.StatusBadRequest, "wait must be"},
		{"text=hi&thread=1.2", "", http.StatusNotFound, "there is no thread"},
		{"text=hi", "https://site.example", http.StatusForbidden, "another site"},
	} {
		request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "http://localhost/standin/say", strings.NewReader(c.form))
		request.Header = http.Header{"Content-Type": {"application/x-www-form-urlencoded"}, "Origin": {c.origin}}
		got := httptest.NewRecorder()
		s.routes().ServeHTTP(got, request)
		if got.Code != c.status || !strings.Contains(got.Body.String(), c.want) {
			t.Errorf("%.40s: %d %s, want %d with %q", c.form, got.Code, got.Body, c.status, c.want)
		}
	}
	if said := s.Slack.Messages(Channel); len(said) > 0 {
		t.Errorf("the channel has %d messages", len(said))
	}
}
