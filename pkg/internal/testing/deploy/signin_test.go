package deploy

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/baton-agent/baton/pkg/internal/testing/oauthtest"
	"github.com/baton-agent/baton/pkg/ops"
)

func (d *deployment) withSignIn(opts oauthtest.Options) *oauthtest.Server {
	server := oauthtest.Start(d.t, opts)
	d.configure(baseConfig + fmt.Sprintf("    mcp:\n      crm: {url: %q, auth: oauth}\n", server.URL))
	return server
}

// signedIn also rotates the wake key twice, which costs nobody their account.
func signedIn(d *deployment) {
	server, threads := d.withSignIn(oauthtest.Options{}), d.ask(1)
	d.work()
	var link string
	for _, m := range d.slack.Thread(channel, threads[0]) {
		link += oauthtest.LinkIn(m.Text)
	}
	if page := oauthtest.NewBrowser("alice", nil).SignIn(d.t.Context(), link); page.Status != http.StatusOK {
		d.t.Fatalf("the link %q led to %+v", link, page)
	}
	d.work()
	d.check(d.ops().RotateWakeKey(d.t.Context()))
	d.check(d.ops().RotateWakeKey(d.t.Context()))
	server.ExpireAccess()
	threads = append(threads, d.ask(1)...)
	d.work()
	d.wantAnswers(1, threads...)

	d.send(must(d.slack.Click(d.slack.Home("U1"), "U1", "Unlink crm"))(d.t)[0])
	d.work()
	if len(server.Refreshes()) != 1 || len(server.Grants()) != 0 || strings.Contains(d.output.String(), oauthtest.Secret) {
		d.t.Errorf("the issuer saw the refreshes %v, and has the grants %v. The functions wrote:\n%s",
			server.Refreshes(), server.Grants(), &d.output)
	}
}

func TestALocalConfigsSignInIsChecked(t *testing.T) {
	t.Parallel()
	d := newStack(t)
	server := d.withSignIn(oauthtest.Options{})
	_, findings, err := ops.Local{Path: d.config, Getenv: func(string) string { return "" }}.Tools(t.Context())
	if d.check(err); !strings.Contains(fmt.Sprint(findings), "each person signs in at "+server.Issuer) {
		t.Errorf("the findings are %v", findings)
	}
}
