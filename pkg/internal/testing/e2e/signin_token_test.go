package e2e

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/internal/secrets"
	"github.com/baton-agent/baton/pkg/internal/testing/oauthtest"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
	"github.com/baton-agent/baton/pkg/model"
)

func (c crm) wantRefreshes(good, reused int) {
	c.t.Helper()
	counts := map[bool]int{}
	for _, r := range c.server.Refreshes() {
		counts[r.Reused]++
	}
	equal(c.t, "refreshes, and reuses of a spent token", [2]int{counts[false], counts[true]}, [2]int{good, reused})
}

func TestSignInRefreshesOnceAmongWorkers(t *testing.T) {
	type mishap struct {
		at    func(*world.Call) bool
		fault world.Fault
	}
	each(t, map[string]mishap{
		"a slow issuer":                 {op(issuerCall), world.Fault{Slow: 7 * time.Second}},
		"a kill before the claim":       {op("store.SwapRow"), killBefore},
		"a kill after the claim":        {op("store.SwapRow"), killAfter},
		"a stall after the claim":       {op("store.SwapRow"), world.Fault{After: world.Mishap{Stall: time.Minute}}},
		"a claim whose answer is lost":  {op("store.SwapRow"), loseAnswer},
		"a kill before the request":     {op(issuerCall), killBefore},
		"a kill after the storing":      {storing(), killAfter},
		"a storing that fails at first": {storing(), world.Fault{Err: world.ErrInjected}},
	}, func(t *testing.T, m mishap) {
		withCRM(t, crmSetup{}, func(c crm) {
			c.linked()
			time.Sleep(2 * time.Hour)
			c.once(m.at, m.fault)
			threads := []thread{c.mention("whoami"), c.mention("whoami"), c.mention("whoami")}
			c.Settle()
			for _, th := range threads {
				th.wantPosts("as alice")
			}
			c.wantRefreshes(1, 0)
		})
	})
}

// storing matches a swap by the process that has asked the issuer.
func storing() func(*world.Call) bool {
	var asked atomic.Pointer[world.Process]
	return func(c *world.Call) bool {
		if c.Op == issuerCall {
			asked.Store(c.Process)
		}
		return c.Op == "store.SwapRow" && c.Process == asked.Load()
	}
}

func TestSignInAgainIfAKillLosesTheNewToken(t *testing.T) {
	withCRM(t, crmSetup{}, func(c crm) {
		c.linked()
		time.Sleep(2 * time.Hour)
		c.once(op(issuerCall), killAfter)
		first, second := c.mention("whoami"), c.mention("whoami")
		second.awaitLink(asker, 1)
		c.signIn(first, asker, "alice")
		first.wantPosts("Connected", "as alice")
		second.wantPosts("Connected", "as alice")
		c.wantRefreshes(1, 1)
	})
}

func TestSignInRefreshOutlivesAStop(t *testing.T) {
	withCRM(t, crmSetup{}, func(c crm) {
		c.linked()
		time.Sleep(2 * time.Hour)
		struck := c.once(op(issuerCall), world.Fault{Slow: 7 * time.Second})
		th := c.mention("whoami")
		time.Sleep(time.Second)
		equal(t, "a refresh is under way", struck.Load(), true)
		th.tell(asker, "stop")
		c.Settle()
		c.wantRefreshes(1, 0)
		c.ask("whoami").wantPosts("as alice")
		c.wantRefreshes(1, 0)
	})
}

func TestSignInUnlinkBeatsARefresh(t *testing.T) {
	withCRM(t, crmSetup{}, func(c crm) {
		c.linked()
		time.Sleep(2 * time.Hour)
		c.once(op(issuerCall), world.Fault{After: world.Mishap{Stall: 4 * time.Second}})
		th := c.mention("whoami")
		time.Sleep(time.Second)
		c.press(c.Slack.Home(asker), asker, "Unlink crm")
		th.wantPosts(connectAsk)
		lacks(t, fmt.Sprint(c.rowsOf(asker)), "account/")
	})
}

func TestSignInSurvivesAnOutage(t *testing.T) {
	withCRM(t, crmSetup{}, func(c crm) {
		c.linked()
		time.Sleep(2 * time.Hour)
		c.server.SetDown(true)
		c.ask("whoami").wantPosts("could not be reached")
		c.server.SetDown(false)
		c.ask("whoami").wantPosts("as alice")
	})
}

func TestSignInSurvivesAWrongClientSecret(t *testing.T) {
	s := presetClient("client_secret_basic")
	withCRM(t, s, func(c crm) {
		c.linked()
		time.Sleep(2 * time.Hour)
		c.Await("rest", c.Idle)
		s.Env["CRM_SECRET"] = "mistyped"
		c.ask("whoami").wantPosts("could not be reached")
		contains(t, c.Output(), "answered invalid_client")
		s.Env["CRM_SECRET"] = oauthtest.PresetSecret
		c.ask("whoami").wantPosts("as alice")
	})
}

func TestSignInAgainWhenTheTokenStopsWorking(t *testing.T) {
	each(t, map[string]func(crm, map[string]string){
		"revoked":       func(c crm, _ map[string]string) { c.server.RevokeAll("alice") },
		"expired":       func(crm, map[string]string) { time.Sleep(2 * time.Hour) },
		"under old key": func(_ crm, env map[string]string) { env[secrets.TokenKey] = strings.Repeat("new key ", 5) },
	}, func(t *testing.T, end func(crm, map[string]string)) {
		s := crmSetup{issuer: oauthtest.Options{NoRefresh: true}}
		s.Env = map[string]string{}
		withCRM(t, s, func(c crm) {
			c.linked()
			end(c, s.Env)
			c.Deliver(c.Slack.OpenHome(asker, "home")...)
			c.Settle()
			contains(t, c.Slack.Home(asker).Text, "no longer works")
			c.linked()
		})
	})
}

func TestSignInWhenTheTokenFailsInACall(t *testing.T) {
	each(t, map[string]bool{"and can be refreshed": false, "for good": true}, func(t *testing.T, revoked bool) {
		var strike func()
		s := crmSetup{policy: "write: {approval: never}, "}
		s.model = func(c call) (*model.Response, error) {
			if strings.Contains(c.latest(), "write twice") {
				strike()
				return use("crm_write", "crm_write")
			}
			return crmModel(c)
		}
		withCRM(t, s, func(c crm) {
			c.linked()
			if strike = c.server.ExpireAccess; !revoked {
				c.ask("write twice").wantPosts("write as alice")
				equal(t, "writes", len(c.server.Writes()), 2)
				c.wantRefreshes(1, 0)
				return
			}
			strike = func() { c.server.RevokeAll("alice") }
			th := c.mention("write twice")
			c.signIn(th, asker, "alice")
			th.wantPosts("Connected", "write as alice")
			equal(t, "links", len(th.links(asker)), 1)
			equal(t, "writes", len(c.server.Writes()), 1)
		})
	})
}

func TestSignInAfterAnApproval(t *testing.T) {
	s := crmSetup{policy: "write: {approvers: [U2]}, "}
	withCRM(t, s, func(c crm) {
		c.linked()
		c.signIn(c.mentionIn(channel, other, "whoami"), other, "bob")
		th := c.ask("write")
		c.server.RevokeAll("alice")
		th.click(other, "Approve")
		c.signIn(th, asker, "alice")
		equal(t, "writes before the second approval", len(c.server.Writes()), 0)
		th.click(other, "Approve")
		c.Settle()
		th.wantPosts("Approved", "Connected", "Approved", "write as alice")
		equal(t, "writes", fmt.Sprint(c.server.Writes()), "[alice]")
	})
}

func TestSignInGivesUpOnAServerThatTakesNoToken(t *testing.T) {
	withCRM(t, crmSetup{}, func(c crm) {
		c.linked()
		c.Intercept(func(call *world.Call) world.Fault {
			if call.Op == "http.crm.test" {
				c.server.ExpireAccess()
			}
			return world.Fault{}
		})
		c.ask("whoami").wantPosts(connectAsk)
		c.wantRefreshes(1, 0)
	})
}

// The call is logged as safe, since all that it could do then was to ask for a sign-in.
func TestSignInBetweenACallsStartAndItsRun(t *testing.T) {
	s := crmSetup{policy: "write: {approval: never}, "}
	s.model = func(c call) (*model.Response, error) {
		if strings.Contains(c.latest(), "write regardless") {
			return use("crm_write")
		}
		return crmModel(c)
	}
	withCRM(t, s, func(c crm) {
		link := c.mention("whoami").awaitLink(asker, 1)
		c.once(logs("tool_started"), world.Fault{After: world.Mishap{Stall: 3 * time.Second}})
		th := c.mention("write regardless")
		time.Sleep(time.Second)
		c.browser("alice").SignIn(c.t.Context(), link)
		c.Settle()
		th.wantPosts("Call it again")
		equal(t, "writes", len(c.server.Writes()), 0)
	})
}
