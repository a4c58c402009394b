package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/state"
	"github.com/baton-agent/baton/pkg/internal/testing/oauthtest"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
	"github.com/baton-agent/baton/pkg/model"
)

const (
	crmKeys    = `url: "https://crm.test/mcp", auth: oauth, tools: {whoami: {approval: never, replay: safe}}`
	issuerCall = "http.auth.test"
	connectAsk = "connect your `crm` account"
)

// crm is a deployment with a server that people sign in to.
type crm struct {
	*rig
	server *oauthtest.Server
}

type crmSetup struct {
	setup
	issuer oauthtest.Options
	// keys are added to the server's, and policy to its tools.
	keys, policy string
}

func crmConfig(keys string) string {
	return "agents: {default: {mcp: {crm: {" + crmKeys + keys + "}}}}\n"
}

func withCRM(t *testing.T, s crmSetup, test func(c crm)) {
	t.Helper()
	server := oauthtest.New("https://crm.test", "https://auth.test", s.issuer)
	s.Hosts = map[string]http.Handler{"crm.test": server, "auth.test": server}
	s.yaml = strings.Replace(crmConfig(s.keys), "tools: {", "tools: {"+s.policy, 1)
	if s.model == nil {
		s.model = crmModel
	}
	run(t, s.setup, func(r *rig) {
		c := crm{r, server}
		test(c)
		c.wantNoLeak()
	})
}

var crmOrder = regexp.MustCompile(`<request[^>]*>.*?(whoami|write|delegate|hello)`)

// crmModel calls the tool that the newest request names, connects first if it has to, and repeats what came of it.
func crmModel(c call) (*model.Response, error) {
	orders, latest := crmOrder.FindAllStringSubmatch(flat(c.Request), -1), c.latest()
	order := orders[len(orders)-1][1]
	has := func(name string) bool {
		for _, t := range c.Tools {
			if t.Name == name {
				return true
			}
		}
		return false
	}
	switch fresh := strings.Contains(latest, "<request") || strings.Contains(latest, `status="signed in`); {
	case !fresh || order == "hello":
		return say("Heard: " + strings.NewReplacer("<", "(", ">", ")").Replace(latest))
	case order == "delegate":
		return use(`spawn_agent {"task": "whoami"}`)
	case has("crm_connect"):
		return use("crm_connect")
	}
	return use("crm_" + order)
}

// browser returns a new one, whose person has this account with the issuer.
func (c crm) browser(account string) *oauthtest.Browser {
	return oauthtest.NewBrowser(account, world.Transport(func(r *http.Request) (*http.Response, error) {
		if r.URL.Host == "auth.test" {
			return world.Serve(c.server).RoundTrip(r)
		}
		return c.Client().Transport.RoundTrip(r)
	}))
}

func (th thread) links(user string) (links []string) {
	for _, text := range th.privateNotices(user) {
		if link := oauthtest.LinkIn(text); link != "" {
			links = append(links, link)
		}
	}
	return links
}

// awaitLink returns a person's nth link in the thread.
func (th thread) awaitLink(user string, n int) string {
	th.t.Helper()
	th.Await("a sign-in link", func() bool { return len(th.links(user)) >= n && th.Idle() })
	return th.links(user)[n-1]
}

func (c crm) wantPage(p oauthtest.Page, status int, texts ...string) {
	c.t.Helper()
	equal(c.t, "the status of "+p.Text, p.Status, status)
	contains(c.t, p.Text, texts...)
}

// signIn uses a person's first link in a thread, and waits until all is done.
func (c crm) signIn(th thread, user, account string) {
	c.t.Helper()
	c.wantPage(c.browser(account).SignIn(c.t.Context(), th.awaitLink(user, 1)), http.StatusOK, "Go back to Slack")
	c.Settle()
}

// linked has the asker connect alice's account.
func (c crm) linked() thread {
	c.t.Helper()
	th := c.mention("whoami")
	c.signIn(th, asker, "alice")
	th.wantPosts("Connected", "whoami as alice")
	return th
}

func (c crm) wantGrants(accounts ...string) {
	c.t.Helper()
	equal(c.t, "the live grants", fmt.Sprint(c.server.Grants()), fmt.Sprint(accounts))
}

func (c crm) rowsOf(user string) []state.Row {
	rows, err := c.Store.ListRows(c.t.Context(), "person#"+user, "", state.LastName)
	must(c.t, err)
	return rows
}

// wantNoLeak looks for tokens, codes and links wherever they must not be.
func (c crm) wantNoLeak() {
	c.t.Helper()
	texts := []string{c.Output()}
	for _, req := range c.asked() {
		texts = append(texts, req.System, flat(req))
	}
	ids := []conversation.ID{ident.Home(asker), ident.Home(other)}
	for _, root := range c.Slack.Messages(channel) {
		if root.Only == "" {
			texts, ids = append(texts, root.Text), append(ids, conversation.Thread{Channel: channel, TS: root.TS}.ID())
		}
	}
	for _, id := range ids {
		records, _ := c.Store.Log(c.t.Context(), id, 0)
		for _, record := range records {
			texts = append(texts, string(record.Body))
		}
	}
	for _, user := range []string{asker, other} {
		texts = append(texts, fmt.Sprint(c.rowsOf(user)), c.Slack.Home(user).Text)
	}
	for _, text := range texts {
		lacks(c.t, text, oauthtest.Secret, "/signin/start/")
	}
}
