package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/batontest"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/testing/oauthtest"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
)

func TestSignInLinkWorksOnce(t *testing.T) {
	withCRM(t, crmSetup{}, func(c crm) {
		c.Slack.SetUser(batontest.SlackUser{ID: asker, Name: "<i>Al</i>"})
		th, ctx := c.mention("whoami"), c.t.Context()
		link, alice, scanner := th.awaitLink(asker, 1), c.browser("alice"), c.browser("mallory")

		// Looking uses nothing up, and a form works only in the browser that was shown it.
		seen := scanner.Open(ctx, link)
		c.wantPage(seen, http.StatusOK, "&lt;i&gt;Al&lt;/i&gt;", "Slack id U1", "auth.test")
		contains(t, seen.Header.Get("Content-Security-Policy"), "frame-ancestors 'none'")
		c.wantPage(alice.Submit(ctx, seen), http.StatusForbidden)
		page := alice.Open(ctx, link)
		c.wantPage(alice.Submit(ctx, seen), http.StatusForbidden)

		c.wantPage(alice.Submit(ctx, page), http.StatusSeeOther)
		toIssuer := alice.Submit(ctx, page) // A double click.
		c.wantPage(scanner.Submit(ctx, seen), http.StatusGone)
		c.wantPage(scanner.Open(ctx, link), http.StatusGone)

		callback := alice.Open(ctx, toIssuer.Next()).Next()
		c.wantPage(alice.Open(ctx, callback), http.StatusOK)
		th.awaitPosts(2)
		c.wantPage(alice.Open(ctx, callback), http.StatusGone)
		c.wantPage(alice.Open(ctx, link), http.StatusGone)
		c.Settle()
		th.wantPosts("Connected", "as alice")
		c.wantGrants("alice")
	})
}

// Each of these leaves the link as it was, so its own person can still finish.
func TestSignInCallbackThatIsForeign(t *testing.T) {
	withCRM(t, crmSetup{}, func(c crm) {
		th, ctx, alice, bob := c.mention("whoami"), c.t.Context(), c.browser("alice"), c.browser("bob")
		link := th.awaitLink(asker, 1)
		bob.Open(ctx, link) // So that he has a cookie, though not the one that counts.
		toIssuer := alice.Submit(ctx, alice.Open(ctx, link))
		callback := alice.Open(ctx, toIssuer.Next()).Next()

		c.wantPage(bob.Follow(ctx, toIssuer), http.StatusForbidden, "not started in this browser")
		c.wantPage(c.browser("carol").Open(ctx, callback), http.StatusForbidden)
		for _, change := range []struct {
			from, to string
			status   int
		}{
			{"state=", "state=0", http.StatusGone}, {"state=", "stale=", http.StatusGone}, {"state=", "state=%zz", http.StatusGone},
			{"/crm?", "/wiki?", http.StatusForbidden},
			{"auth.test", "crm.test", http.StatusForbidden}, {"iss=", "is=", http.StatusForbidden},
			{"code=", "cod=", http.StatusBadRequest}, {"code=", "code=" + strings.Repeat("x", 9000), http.StatusBadRequest},
			{"/callback/", "/other/", http.StatusNotFound},
		} {
			c.wantPage(alice.Open(ctx, strings.Replace(callback, change.from, change.to, 1)), change.status)
		}
		equal(t, "the home's mail", len(c.stateOf(ident.Home(asker)).Seen), 0)

		// Only the first answer counts, also before a worker has looked at it.
		c.failing(op(issuerCall))
		c.wantPage(alice.Open(ctx, callback), http.StatusOK)
		c.wantPage(alice.Open(ctx, callback), http.StatusOK)
		c.wantPage(alice.Follow(ctx, toIssuer), http.StatusGone)
		time.Sleep(time.Minute)
		c.Intercept(nil)
		c.Settle()
		th.wantPosts("Connected", "as alice")
		c.wantGrants("alice")
	})
}

func TestSignInLinkExpires(t *testing.T) {
	withCRM(t, crmSetup{}, func(c crm) {
		th, ctx, alice := c.mention("whoami"), c.t.Context(), c.browser("alice")
		link := th.awaitLink(asker, 1)
		time.Sleep(11 * time.Minute)
		c.wantPage(alice.SignIn(ctx, link), http.StatusGone, "Send the link again")

		th.click(asker, "Send the link again")
		toIssuer := alice.Submit(ctx, alice.Open(ctx, th.awaitLink(asker, 2)))
		time.Sleep(11 * time.Minute)
		c.wantPage(alice.Follow(ctx, toIssuer), http.StatusGone)

		time.Sleep(20 * time.Hour)
		th.click(asker, "Send the link again")
		c.wantPage(alice.SignIn(ctx, th.awaitLink(asker, 3)), http.StatusOK)
		c.Settle()
		th.wantPosts("Connected", "as alice")
	})
}

// TestSignInSurvivesAKillAtEveryCall kills whichever function makes the nth call after the consent, for every n.
func TestSignInSurvivesAKillAtEveryCall(t *testing.T) {
	each(t, map[string]world.Fault{"before": killBefore, "after": killAfter}, func(t *testing.T, kill world.Fault) {
		lost := 0
		for n, struck := int32(1), true; struck && !t.Failed(); n++ {
			withCRM(t, crmSetup{}, func(c crm) {
				th, ctx, alice := c.mention("whoami"), c.t.Context(), c.browser("alice")
				callback := alice.Open(ctx, alice.Submit(ctx, alice.Open(ctx, th.awaitLink(asker, 1))).Next()).Next()
				var calls atomic.Int32
				c.Intercept(func(call *world.Call) world.Fault {
					if call.ID == th.ID() && call.Op != "store.PutMail" && call.Op != "store.Announce" || calls.Add(1) != n {
						return world.Fault{}
					}
					return kill
				})
				if alice.Open(ctx, callback).Status != http.StatusOK {
					alice.Open(ctx, callback)
				}
				c.Settle()
				if struck = calls.Load() >= n; len(c.server.Grants()) > 0 {
					th.wantPosts("Connected", "as alice")
					return
				}
				lost++
				th.wantPosts("Failed", "invalid_grant")
			})
		}
		// Between the issuer's answer and the write that stores it, there is one place to die on either side.
		equal(t, "kills that cost the sign-in", lost, 1)
	})
}

func TestSignInCookieOverHTTPS(t *testing.T) {
	s := crmSetup{}
	s.Env = map[string]string{"BATON_PUBLIC_URL": "https://ingress.test/"}
	withCRM(t, s, func(c crm) {
		th := c.mention("whoami")
		page := c.browser(oauthtest.Nobody).Open(c.t.Context(), th.awaitLink(asker, 1))
		contains(t, fmt.Sprint(page.Header["Set-Cookie"]), "__Host-", "Secure", "HttpOnly", "SameSite=Lax")
		c.signIn(th, asker, "alice")
		th.wantPosts("Connected", "as alice")
	})
}
