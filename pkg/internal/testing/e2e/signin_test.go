package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/batontest"
	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/state/ledger"
	"github.com/baton-agent/baton/pkg/internal/testing/oauthtest"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
	"github.com/baton-agent/baton/pkg/model"
)

func crmTools(req *model.Request) (names []string) {
	for _, t := range req.Tools {
		if strings.HasPrefix(t.Name, "crm_") {
			names = append(names, t.Name)
		}
	}
	return names
}

func presetClient(method string) crmSetup {
	s := crmSetup{
		issuer: oauthtest.Options{Method: method, PresetRedirect: world.Origin + "/signin/callback/crm"},
		keys:   `, oauth: {issuer: "https://auth.test", client_id: preset client, client_secret: "${CRM_SECRET}", scopes: [records]}`,
	}
	s.Env = map[string]string{"CRM_SECRET": oauthtest.PresetSecret}
	return s
}

func TestSignInFromLinkToUnlink(t *testing.T) {
	each(t, map[string]crmSetup{
		"a public client":               {},
		"a server with sessions":        {issuer: oauthtest.Options{Sessions: true}},
		"a registered secret, basic":    {issuer: oauthtest.Options{Method: "client_secret_basic"}},
		"a registered secret, posted":   {issuer: oauthtest.Options{Method: "client_secret_post"}},
		"a preset client, basic":        presetClient("client_secret_basic"),
		"a preset client, posted":       presetClient("client_secret_post"),
		"all tools need approval but 1": {policy: `"*": {approval: always}, `},
	}, func(t *testing.T, s crmSetup) {
		withCRM(t, s, func(c crm) {
			th := c.mention("whoami")
			th.awaitLink(asker, 1)
			th.wantPosts(connectAsk)
			equal(t, "the tools before", fmt.Sprint(crmTools(c.asked()[0])), "[crm_connect]")
			equal(t, "the stage", th.turn(1).Phase, conversation.PhaseWaiting)

			c.signIn(th, asker, "alice")
			th.wantPosts("*Connected* by <@U1>", "whoami as alice, with [redacted]")
			equal(t, "the tools after", fmt.Sprint(crmTools(c.asked()[1])), "[crm_whoami crm_write]")
			records, err := ledger.ReadAudit(c.t.Context(), c.Store, time.Now())
			must(t, err)
			contains(t, fmt.Sprint(records), "sign_in U1 C1 crm_connect  U1 done")

			time.Sleep(2 * time.Hour)
			c.ask("whoami").wantPosts("whoami as alice")
			equal(t, "refreshes", len(c.server.Refreshes()), 1)

			home := c.Slack.Home(asker)
			contains(t, home.Text, "`crm`, linked on", "crm_whoami")
			c.press(home, asker, "Unlink crm")
			c.wantGrants()
			lacks(t, c.Slack.Home(asker).Text, "linked on")
			c.ask("whoami").wantPosts(connectAsk)
		})
	})
}

func (c crm) press(m batontest.SlackMessage, user, label string) {
	c.t.Helper()
	events, err := c.Slack.Click(m, user, label)
	must(c.t, err)
	c.Deliver(events...)
	c.Settle()
}

func TestSignInIsEachPersonsOwn(t *testing.T) {
	withCRM(t, crmSetup{issuer: oauthtest.Options{Sessions: true}}, func(c crm) {
		th := c.linked()
		th.tell(other, "whoami")
		th.awaitLink(other, 1)
		equal(t, "the first person's links", len(th.links(asker)), 1)
		th.click(asker, "Send the link again")
		c.signIn(th, other, "bob")
		contains(t, fmt.Sprint(th.privateNotices(asker)), "Only the person who asked")

		// Both at once, so that one slice serves the two.
		th.tell(asker, "whoami")
		th.tell(other, "whoami")
		c.Settle()
		th.wantPosts("Connected", "as alice", "Connected", "as bob", "as alice", "as bob")

		// Nor does a button that names the first person's account, or their row under the second's name, give anything away.
		foreign := c.Slack.Home(asker)
		foreign.Only = other
		c.press(foreign, other, "Unlink crm")
		c.wantGrants("alice", "bob")
		for _, row := range c.rowsOf(asker) {
			row.Space = "person#" + other
			must(t, c.Store.PutRow(c.t.Context(), row))
		}
		copied := c.mentionIn(channel, other, "whoami")
		c.Settle()
		copied.wantPosts(connectAsk)
	})
}

func TestSignInHoldsUpNothingElse(t *testing.T) {
	withCRM(t, crmSetup{}, func(c crm) {
		c.Intercept(func(call *world.Call) world.Fault {
			if strings.HasPrefix(call.Op, "http.") {
				t.Errorf("a request that needs no account calls %s", call.Op)
			}
			return world.Fault{}
		})
		c.ask("hello").wantPosts("Heard")
		c.Intercept(nil)

		th := c.mention("whoami")
		th.awaitLink(asker, 1)
		th.tell(other, "hello")
		th.awaitPosts(2)
		th.wantPosts(connectAsk, "Heard")
		equal(t, "the first turn", th.turn(1).Phase, conversation.PhaseWaiting)
	})
}

func TestSignInResumesEveryThreadThatWaits(t *testing.T) {
	withCRM(t, crmSetup{}, func(c crm) {
		first, second := c.mention("whoami"), c.mention("whoami")
		spare := second.awaitLink(asker, 1)
		c.wantPage(c.browser("alice").SignIn(c.t.Context(), first.awaitLink(asker, 1)), http.StatusOK)
		second.awaitPosts(2)
		c.wantPage(c.browser("mallory").SignIn(c.t.Context(), spare), http.StatusGone)
		c.Settle()
		first.wantPosts("Connected", "as alice")
		second.wantPosts("Connected", "as alice")
	})
}

func TestSignInThatDoesNotHappen(t *testing.T) {
	type ending struct {
		keys        string
		do          func(crm, thread, string)
		card, heard string
	}
	each(t, map[string]ending{
		"declined": {do: func(c crm, _ thread, link string) {
			c.wantPage(c.browser(oauthtest.Nobody).SignIn(c.t.Context(), link), http.StatusOK, "Not connected")
		}, card: "*Denied* by <@U1>", heard: "declined to sign in"},
		"a wrong scope": {keys: ", oauth: {scopes: [everything]}", do: func(c crm, _ thread, link string) {
			c.wantPage(c.browser("alice").SignIn(c.t.Context(), link), http.StatusOK, "invalid_scope")
		}, card: "*Failed*", heard: "answered invalid_scope"},
		"an issuer that stays down": {do: func(c crm, _ thread, link string) {
			c.failing(op(issuerCall))
			c.wantPage(c.browser("alice").SignIn(c.t.Context(), link), http.StatusOK)
		}, card: "*Failed*", heard: "could not be completed in time"},
		"ignored": {
			keys: ", oauth: {expires: 2h}", do: func(crm, thread, string) { time.Sleep(2 * time.Hour) },
			card: "*Expired*", heard: "did not sign in",
		},
		"a server that leaves the config": {do: func(c crm, th thread, _ string) {
			c.Deploy(parse(c.t, ""))
			th.click(asker, "Send the link again")
		}, card: "*Failed*", heard: "server_gone"},
	}, func(t *testing.T, tc ending) {
		withCRM(t, crmSetup{keys: tc.keys}, func(c crm) {
			th := c.mention("whoami")
			tc.do(c, th, th.awaitLink(asker, 1))
			c.Settle()
			th.wantPosts(tc.card, tc.heard)
			c.wantGrants()
		})
	})
}

func TestSignInAfterAStopResumesNothing(t *testing.T) {
	withCRM(t, crmSetup{}, func(c crm) {
		th := c.mention("whoami")
		th.awaitLink(asker, 1)
		th.tell(asker, "stop")
		th.awaitPosts(2)
		c.signIn(th, asker, "alice")
		th.wantPosts("*Withdrawn*", "")
		equal(t, "model calls", len(c.asked()), 1)
		c.ask("whoami").wantPosts("as alice")
	})
}

func TestSignInThatCannotStart(t *testing.T) {
	type change struct {
		document, field string
		value           any
		want            string
	}
	each(t, map[string]change{
		"no PKCE":            {"issuer", "code_challenge_methods_supported", []string{"plain"}, "PKCE with S256"},
		"no registration":    {"issuer", "registration_endpoint", "", "set oauth.client_id"},
		"a refused client":   {"issuer", "token_endpoint_auth_methods_supported", []string{"private_key_jwt"}, "invalid_client_metadata"},
		"another issuer":     {"issuer", "issuer", "https://crm.test", "does not match"},
		"a token in clear":   {"issuer", "token_endpoint", "http://auth.test/token", "HTTPS"},
		"another's resource": {"resource", "resource", "https://auth.test/mcp", "got metadata resource"},
		"no issuer":          {"resource", "authorization_servers", []string{}, "names no authorization server"},
		// The world has no network, so this address leads nowhere whatever the worker does.
		"an issuer on loopback": {
			"resource", "authorization_servers", []string{"https://auth.localhost"}, "loopback only for a server that is there",
		},
	}, func(t *testing.T, ch change) {
		amend := func(document string, fields map[string]any) {
			if document == ch.document {
				fields[ch.field] = ch.value
			}
		}
		withCRM(t, crmSetup{issuer: oauthtest.Options{Amend: amend}}, func(c crm) {
			th := c.ask("whoami")
			th.wantPosts(ch.want)
			equal(t, "links", len(th.links(asker)), 0)
		})
	})
}

func TestSignInForAChildIsItsPersons(t *testing.T) {
	withCRM(t, crmSetup{}, func(c crm) {
		th := c.mention("delegate")
		c.signIn(th, asker, "alice")
		th.wantPosts("Connected", "whoami as alice")

		second := c.mentionIn(channel, other, "delegate")
		c.signIn(second, other, "bob")
		second.wantPosts("Connected", "whoami as bob")
	})
}

func TestSignInIsNotForAnImpersonalActor(t *testing.T) {
	// The schedule is named like a person who has an account.
	const schedule = "schedules: {U1: {every: 3h, channel: C2, prompt: whoami, approvers: [U1]}}"
	withCRM(t, crmSetup{}, func(c crm) {
		c.linked()
		c.Deploy(parse(t, crmConfig("")+schedule))
		c.Slack.SetChannel(batontest.SlackChannel{ID: "C2", Name: "reports", Members: []string{batontest.SlackBotUser}})
		c.Await("the run's result", func() bool { return len(c.Slack.BotPosts("C2", "")) > 0 })
		contains(t, c.Slack.BotPosts("C2", "")[0].Text, "Not run", "only with a person's own account")
		equal(t, "its tools", len(crmTools(c.asked()[len(c.asked())-1])), 0)
	})
}

func TestSignInTokensStayWithTheirAddress(t *testing.T) {
	withCRM(t, crmSetup{}, func(c crm) {
		c.linked()
		c.Deploy(parse(t, strings.Replace(crmConfig(""), "crm.test", "auth.test", 1)))
		c.ask("whoami").wantPosts("could not be started")
		c.Deliver(c.Slack.OpenHome(asker, "home")...)
		c.Settle()
		c.press(c.Slack.Home(asker), asker, "Unlink crm")
		c.wantGrants()
	})
}

func TestSignInAgainOutlivesAnOldUnlinkButton(t *testing.T) {
	withCRM(t, crmSetup{}, func(c crm) {
		c.linked()
		old := c.Slack.Home(asker)
		c.press(old, asker, "Unlink crm")
		c.linked()
		c.press(old, asker, "Unlink crm")
		c.wantGrants("alice")
	})
}
