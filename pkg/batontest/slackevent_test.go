package batontest_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/slack-go/slack"
	"github.com/slack-go/slack/slackevents"

	"github.com/baton-agent/baton/pkg/batontest"
)

// slackFields returns a line for each event, with its values at the paths.
func slackFields(events []batontest.SlackEvent, paths ...string) (lines []string) {
	for _, e := range events {
		values := make([]string, len(paths))
		for i, path := range paths {
			values[i] = slackDocOf(e.Body).at(path)
		}
		lines = append(lines, strings.Join(values, "|"))
	}
	return lines
}

func TestSlackSendsAMentionTwiceExceptInADirectMessage(t *testing.T) {
	w := newWorkspace(t, batontest.SlackOptions{})
	ts, twins := w.Mention("C1", w.root, "UANN", "hi")
	where := "|C1|" + ts + "|" + w.root
	w.same("twins", slackFields(twins, "event.type", "event.channel", "event.ts", "event.thread_ts"),
		[]string{"message" + where, "app_mention" + where})
	if ids := slackFields(twins, "event_id"); ids[0] == ids[1] {
		t.Errorf("the twins share the id %s", ids[0])
	}
	for _, e := range twins {
		if parsed, err := slackevents.ParseEvent(e.Body, slackevents.OptionNoVerifyToken()); err != nil ||
			parsed.InnerEvent.Type != e.Type {
			t.Errorf("slack-go read %s as %+v, %v", e.Body, parsed, err)
		}
	}
	_, direct := w.Mention("D1", "", "UANN", "hi")
	w.same("direct", slackFields(direct, "event.type", "event.channel_type"), []string{"message|im"})
	w.SetChannel(batontest.SlackChannel{ID: "COUT", WithoutBot: true})
	_, unheard := w.Mention("COUT", "", "UANN", "hi")
	w.same("events where the bot is not", len(unheard), 0)
}

func TestSlackEditsHaveTheirOwnTimestamp(t *testing.T) {
	w := newWorkspace(t, batontest.SlackOptions{})
	const mention = "<@" + batontest.SlackBotUser + ">"
	change := []string{"event.subtype", "event.message.ts", "event.previous_message.text", "event.message.text"}
	edit := w.must(w.Edit("C1", w.root, mention))
	w.same("an edit", slackFields(edit[:1], change...), []string{"message_changed|" + w.root + "|hello|" + mention})
	w.same("the mention that it added",
		slackFields(edit[1:], "event.type", "event.ts", "event.edited.user"), []string{"app_mention|" + w.root + "|UANN"})
	preview := w.must(w.Preview("C1", w.root, "https://example.com", "Example"))
	w.same("a preview", slackFields(preview, change...), []string{"message_changed|" + w.root + "|" + mention + "|" + mention})
	gone := w.must(w.Delete("C1", w.root))
	w.same("a deletion", slackFields(gone, "event.subtype", "event.deleted_ts"), []string{"message_deleted|" + w.root})
	for _, ts := range slackFields([]batontest.SlackEvent{edit[0], preview[0], gone[0]}, "event.ts") {
		w.same(ts+" is later than the message", ts > w.root, true)
	}
	if _, err := w.Edit("C1", w.root, "again"); err == nil {
		t.Error("edited a deleted message")
	}
}

func TestSlackSendsTheBotItsOwnPosts(t *testing.T) {
	var events []batontest.SlackEvent
	w := newWorkspace(t, batontest.SlackOptions{OnEvent: func(e batontest.SlackEvent) { events = append(events, e) }})
	w.reply("text=mine")
	w.same("own", slackFields(events, "event.bot_id", "event.subtype", "event.text"), []string{batontest.SlackBotID + "||mine"})
	_, events = w.Post(batontest.SlackMessage{Channel: "C1", BotID: "BALERT", Text: "disk full"})
	w.same("another bot's", slackFields(events, "event.bot_id", "event.subtype"), []string{"BALERT|bot_message"})
}

func TestSlackForwardsAMessageAsAnAttachment(t *testing.T) {
	w := newWorkspace(t, batontest.SlackOptions{})
	_, events, err := w.Forward("C1", w.root, batontest.SlackMessage{Channel: "C2", User: "UBOB", Text: "look"})
	w.same("event", slackFields(w.must(events, err), "event.text", "event.attachments.author_id", "event.attachments.text"),
		[]string{"look|UANN|hello"})
}

func TestSlackNamesTheSendersTeamInASharedChannel(t *testing.T) {
	w := newWorkspace(t, batontest.SlackOptions{})
	w.SetChannel(batontest.SlackChannel{ID: "C2", Shared: true})
	w.SetUser(batontest.SlackUser{ID: "WOUT", Outsider: true})
	_, events := w.Say("C2", "", "WOUT", "hi")
	w.same("teams", slackFields(events, "team_id", "event.user_team", "authorizations.team_id", "is_ext_shared_channel"),
		[]string{"T0OUTSIDE|T0OUTSIDE|" + batontest.SlackTeam + "|true"})
}

func TestSlackSignsAsTheSDKVerifies(t *testing.T) {
	s := batontest.NewSlack(batontest.SlackOptions{SigningSecret: "right"})
	_, events := s.Say("C1", "", "UANN", "hé <&>")
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		secret, _ := strings.CutSuffix(r.URL.Path[1:], "/slack/events")
		verifier, err := slack.NewSecretsVerifier(r.Header, secret)
		if err == nil {
			_, err = io.Copy(&verifier, r.Body)
		}
		if err != nil || verifier.Ensure() != nil {
			w.Header().Set("X-Slack-No-Retry", "1")
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer app.Close()
	if err := s.Deliver(t.Context(), app.Client(), app.URL+"/right", events...); err != nil {
		t.Error(err)
	}
	if err := s.Deliver(t.Context(), app.Client(), app.URL+"/wrong", events...); !strings.Contains(fmt.Sprint(err), "401") {
		t.Errorf("with another secret: %v", err)
	}
}

func TestSlackClicks(t *testing.T) {
	w := newWorkspace(t, batontest.SlackOptions{})
	ts := w.reply(slackButtons("call-1", "approve"))
	r, err := w.Request(t.Context(), "http://app.test", w.must(w.Click(w.last(), "UBOB", "Go"))[0], 0)
	if err != nil {
		t.Fatal(err)
	}
	var click slack.InteractionCallback
	if err := click.UnmarshalJSON([]byte(r.PostFormValue("payload"))); err != nil {
		t.Fatal(err)
	}
	action := click.ActionCallback.BlockActions[0]
	w.same("click", []string{r.URL.Path, click.User.ID, click.Container.MessageTs, click.Container.ThreadTs, action.ActionID, action.Value},
		[]string{"/slack/interactions", "UBOB", ts, w.root, "approve", "call-1"})

	w.ok("chat.postEphemeral", "user=UANN", slackButtons("call-2", "approve"))
	if _, err := w.Click(w.last(), "UBOB", "approve"); err == nil {
		t.Error("UBOB clicked a button that only UANN sees")
	}
}

// slackApp answers Slack's requests without a network.
type slackApp func(*http.Request) int

func (app slackApp) RoundTrip(r *http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: app(r), Body: http.NoBody}, nil
}

func TestSlackRetries(t *testing.T) {
	const hang = 0
	for name, c := range map[string]struct {
		click    bool
		statuses []int
		want     []string
		fails    bool
	}{
		"acknowledged": {false, []int{204}, []string{"0s  "}, false},
		"too slow":     {false, []int{hang, 200}, []string{"0s  ", "3s 1 http_timeout"}, false},
		"down": {
			false, []int{500, 500, 500, 500}, []string{"0s  ", "0s 1 http_error", "1m0s 2 http_error", "6m0s 3 http_error"}, true,
		},
		"a click": {true, []int{500}, []string{"0s  "}, true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newWorkspace(t, batontest.SlackOptions{})
				_, events := w.Say("C1", "", "UANN", "hi")
				if w.reply(slackButtons("v", "go")); c.click {
					events = w.must(w.Click(w.last(), "UANN", "go"))
				}
				var got []string
				start := time.Now()
				err := w.Deliver(t.Context(), &http.Client{Transport: slackApp(func(r *http.Request) int {
					got = append(got,
						fmt.Sprint(time.Since(start), " ", r.Header.Get("X-Slack-Retry-Num"), " ", r.Header.Get("X-Slack-Retry-Reason")))
					if c.statuses[len(got)-1] == hang {
						<-r.Context().Done()
						return http.StatusOK
					}
					return c.statuses[len(got)-1]
				})}, "http://app.test", events...)
				if diff := cmp.Diff(c.want, got); diff != "" || (err != nil) != c.fails {
					t.Errorf("error %v; tries:\n%s", err, diff)
				}
			})
		})
	}
}
