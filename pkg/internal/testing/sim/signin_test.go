package sim

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/testing/oauthtest"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
)

const signInsEvery = 24

// signIns adds people who sign in to a server, in the plain seeds that signInsEvery divides. It is nil in the others.
type signIns struct {
	*sim
	server *oauthtest.Server

	// The oracle's lock guards these. unlucky holds the processes that have met a fault, and spender the one that first
	// presented each refresh token.
	unlucky   map[*world.Process]bool
	spender   map[string]*world.Process
	refreshes int
}

var signInConfig = sync.OnceValue(func() *config.Config {
	c, err := config.Parse("agent.yaml", []byte(`agents: {default: {
		limits: {steps: 40, wait: 2h}, tools: {"*": {expires: 30m}}, mcp: {crm: {
		url: "https://crm.test/mcp", auth: oauth, oauth: {expires: 30m},
		tools: {whoami: {approval: never, replay: safe}, write: {approval: never}}}}}}`))
	if err != nil {
		panic(err)
	}
	return c
})

func (s *sim) withSignIn(opts *world.Options, v variant) *signIns {
	if s.seed%signInsEvery != 0 || v.wrap != nil || v.more != nil || v.change != nil {
		return nil
	}
	server := oauthtest.New("https://crm.test", "https://auth.test", oauthtest.Options{Life: pick(s.dice, 10*time.Second, time.Minute)})
	slow := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { // So that refreshes would overlap.
		if world.Sleep(r.Context(), 300*time.Millisecond) {
			server.ServeHTTP(w, r)
		}
	})
	opts.Config, opts.Hosts = signInConfig(), map[string]http.Handler{"crm.test": server, "auth.test": slow}
	return &signIns{sim: s, server: server, unlucky: map[*world.Process]bool{}, spender: map[string]*world.Process{}}
}

// populate has two people use the server from two threads, often at the same moment, while their tokens keep expiring.
func (s *signIns) populate() {
	if s == nil {
		return
	}
	s.Intercept(func(c *world.Call) world.Fault {
		s.before(c)
		f := s.fault(c)
		defer s.lock()()
		s.unlucky[c.Process] = s.unlucky[c.Process] || f != world.Fault{}
		return f
	})
	s.Observe(func(c *world.Call) {
		s.after(c)
		s.checkRefreshes(c)
	})
	for i := range 2 {
		root, events := s.Slack.Mention("C3", "", "U1", fmt.Sprintf("task-7%d [crm_connect crm_whoami]", i))
		th := conversation.Thread{Channel: "C3", TS: root}
		s.send(th, "m:"+root, events)
		s.Go(func(ctx context.Context) { s.followLinks(ctx, th) })
		for j := range 3 {
			user, steps := pick(s.dice, "U1", "U1", "U2"), pick(s.dice, "crm_whoami", "crm_write crm_whoami", "crm_whoami,crm_whoami")
			s.at(time.Duration(j+1)*40*time.Second+upTo(s.dice, 100*time.Millisecond), func(context.Context) {
				ts, events := s.Slack.Mention(th.Channel, th.TS, user, fmt.Sprintf("task-8%d%d [%s]", i, j, steps))
				s.send(th, "m:"+ts, events)
			})
		}
	}
	mishap := pick(s.dice, func() { s.server.RevokeAll("U1") }, s.server.ExpireAccess, s.unlink, s.unlink)
	s.at(upTo(s.dice, 2*time.Minute), func(context.Context) { mishap() })
}

func (s *signIns) unlink() {
	if events, err := s.Slack.Click(s.Slack.Home("U1"), "U1", "Unlink crm"); err == nil {
		s.Deliver(events...)
	}
}

// followLinks has each person use most of their links. Sometimes someone else gets the issuer's address first.
func (s *signIns) followLinks(ctx context.Context, th conversation.Thread) {
	network := world.Transport(func(r *http.Request) (*http.Response, error) {
		if r.URL.Host == "auth.test" {
			return world.Serve(s.server).RoundTrip(r)
		}
		return s.Client().Transport.RoundTrip(r)
	})
	used := map[string]bool{}
	for range 40 {
		dice := s.diceFor("links" + th.TS)
		if !world.Sleep(ctx, upTo(dice, 10*time.Second)) {
			return
		}
		for _, m := range s.Slack.Thread(th.Channel, th.TS) {
			link := oauthtest.LinkIn(m.Text)
			if link != "" && m.Only == "" {
				s.violate("a sign-in link is there for all to see")
			}
			if link == "" || used[link] {
				continue
			}
			used[link] = true
			own := oauthtest.NewBrowser(pick(dice, m.Only, m.Only, m.Only, m.Only, oauthtest.Nobody), network)
			toIssuer := own.Submit(ctx, own.Open(ctx, link))
			if dice.IntN(4) == 0 {
				oauthtest.NewBrowser("stranger", network).Follow(ctx, toIssuer)
			}
			if last := own.Follow(ctx, toIssuer); dice.IntN(2) == 0 {
				own.Open(ctx, last.URL)
			}
		}
	}
}

// checkRefreshes requires that a spent refresh token comes again only if a fault kept its successor from being stored.
func (s *signIns) checkRefreshes(c *world.Call) {
	defer s.lock()()
	if c.Op == "store.DeleteRow" && strings.Contains(c.Key, "account/") {
		s.seen["account unlinked"]++
	}
	if c.Op != "http.auth.test" {
		return
	}
	for _, r := range s.server.Refreshes()[s.refreshes:] {
		s.refreshes++
		switch first := s.spender[r.Token]; {
		case !r.Reused:
			s.spender[r.Token] = c.Process
			s.seen["token refreshed"]++
		case !s.unlucky[first] && !s.unlucky[c.Process] && !first.Dead():
			s.failf("%s refreshed a token that %s had refreshed", c.Process.Name, first.Name)
		}
	}
}

var ranAs = regexp.MustCompile(`^(?:whoami|write) as (\w+),`)

// finally requires that each call ran as its turn's person, that no write ran twice, and that no log holds a secret.
func (s *signIns) finally() {
	if s == nil {
		return
	}
	defer s.lock()()
	started := 0
	for id, st := range s.stories {
		var before conversation.State
		for _, entry := range st.log {
			line, _ := entry.Encode()
			if strings.Contains(string(line), oauthtest.Secret) || oauthtest.LinkIn(string(line)) != "" {
				s.failf("the log of %s holds a token, a code or a link: %s", id, line)
			}
			for _, ev := range entry.Events {
				switch ev := ev.(type) {
				case *conversation.ToolStarted:
					if th, _ := id.Thread(); th.Channel == "C3" && ev.Replay == conversation.ReplayNever {
						started++
					}
				case *conversation.ToolEnded:
					if m := ranAs.FindStringSubmatch(ev.Result.Text); m != nil {
						if s.seen["call as a person"]++; m[1] != before.Turn(ev.Turn).Actor.ID {
							s.failf("turn %d of %s is %s's, and ran as %s", ev.Turn, id, before.Turn(ev.Turn).Actor.ID, m[1])
						}
					}
				}
			}
			_ = before.Fold(entry) // The oracle has folded it already.
		}
	}
	if writes := s.server.Writes(); len(writes) > started {
		s.failf("%d writes were started, and %d ran", started, len(writes))
	}
	if accounts := s.server.Grants(); strings.Contains(fmt.Sprint(accounts), "stranger") {
		s.failf("a stranger's consent was taken: %v", accounts)
	}
}
