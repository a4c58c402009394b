package page

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/baton-agent/baton/pkg/batontest"
)

func encode(v any) string {
	text, _ := json.Marshal(v)
	return string(text)
}

func (r *rig) say(s sayRequest) (p viewer) {
	r.t.Helper()
	r.want(http.StatusOK, r.do("/page/api/say", encode(s)), &p)
	return p
}

func (r *rig) read(p viewer) (t thread) {
	r.t.Helper()
	r.want(http.StatusOK, r.do(fmt.Sprintf("/page/api/thread?channel=%s&thread=%s&user=%s", p.Channel, p.Thread, p.User), ""), &t)
	return t
}

func TestTypedTextStaysText(t *testing.T) {
	const typed = `<img src=x onerror="f()"> <@U0COLLEAGUE> <https://a.test|a> &lt; </script>`
	r := newRig(t)
	p := r.say(sayRequest{viewer: viewer{User: you}, Text: typed, Mention: true})
	if got, want := outline(r.read(p).Messages[0].Body), "paragraph[mention['@Baton']' "+typed+"']"; got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
	if got := (&Chat{Slack: r.slack}).title("slack:" + p.Channel + ":" + p.Thread); got != typed {
		t.Errorf("the title is %q", got)
	}
}

func TestCardShowsItsLiteralAsItIs(t *testing.T) {
	r := newRig(t)
	p := r.say(sayRequest{viewer: viewer{User: you}, Text: "hello", Direct: true})
	ts, _ := r.slack.Post(batontest.SlackMessage{
		Channel: p.Channel, Thread: p.Thread, User: batontest.SlackBotUser, BotID: batontest.SlackBotID,
		Blocks: json.RawMessage(`[{"type": "section", "text": {"type": "mrkdwn", "text": "*Run*"}},
			{"type": "section", "text": {"type": "plain_text", "text": "*a* <b> &lt;"}}]`),
		Buttons: []batontest.SlackButton{{Label: "One", Action: "pick", Value: "1"}, {Label: "Two", Action: "pick", Value: "2"}},
	})
	card := r.read(p).Messages[1]
	if got := outline(card.Body); got != "paragraph[strong['Run']]literal['*a* <b> &lt;']" || !card.Card || p.Channel != "D"+you {
		t.Errorf("got %s in %+v, at %+v", got, card, p)
	}
	r.events = nil
	r.want(http.StatusConflict, r.do("/page/api/click", encode(clickRequest{p, ts, "pick", "3"})), nil)
	r.want(http.StatusOK, r.do("/page/api/click", encode(clickRequest{p, ts, "pick", "2"})), nil)
	if len(r.events) != 1 || !strings.Contains(string(r.events[0].Body), `"value":"2"`) {
		t.Errorf("ingress got %s", r.events)
	}
}

func TestPrivateMessageIsForOnePerson(t *testing.T) {
	r := newRig(t)
	mine := r.say(sayRequest{viewer: viewer{User: you}, Text: "hello"})
	theirs := viewer{mine.Channel, mine.Thread, colleague}
	ts, _ := r.slack.Post(batontest.SlackMessage{
		Channel: mine.Channel, Thread: mine.Thread, BotID: batontest.SlackBotID, Text: "psst", Only: colleague,
		Buttons: []batontest.SlackButton{{Label: "Go", Action: "go"}},
	})
	if got := r.read(mine).Messages; len(got) != 1 {
		t.Errorf("the requester sees %+v", got)
	}
	if got := r.read(theirs).Messages; len(got) != 2 || !got[1].Private {
		t.Errorf("the colleague sees %+v", got)
	}
	r.want(http.StatusConflict, r.do("/page/api/click", encode(clickRequest{viewer: mine, TS: ts, Action: "go"})), nil)
}

func TestLongThreadShowsItsNewest(t *testing.T) {
	r := newRig(t)
	p := r.say(sayRequest{viewer: viewer{User: you}, Text: "root"})
	for i := range maxMessages + 2 {
		r.slack.Say(p.Channel, p.Thread, you, fmt.Sprint(i))
	}
	if got := r.read(p); got.Earlier != 3 || len(got.Messages) != maxMessages || outline(got.Messages[0].Body) != "paragraph['2']" {
		t.Errorf("%d earlier, %d shown, from %+v", got.Earlier, len(got.Messages), got.Messages[0])
	}
}

func TestBadInputIsExplained(t *testing.T) {
	r := newRig(t)
	r.down = true
	for _, c := range []struct {
		path, body string
		status     int
		want       string
	}{
		{"say", `{"user": "U0YOU", "text": " "}`, 400, "1 to 40000 characters"},
		{"say", encode(sayRequest{viewer: viewer{User: you}, Text: strings.Repeat("é", maxText+1)}), 400, "1 to 40000 characters"},
		{"say", encode(sayRequest{Text: strings.Repeat("a", maxBody)}), 400, "too large"},
		{"say", `{"user": "U0BATON", "text": "a"}`, 400, "user must be"},
		{"say", `{"user": "U0YOU", "text": "a", "thread": "1.2"}`, 404, "no such thread"},
		{"say", `{"txet": "a"}`, 400, "txet"},
		{"say", `[`, 400, "JSON object"},
		{"say", hello, 502, "ingress has not taken it"},
		{"stop", `{"user": "U0YOU", "channel": "C1", "thread": "1.2"}`, 404, "no such thread"},
		{"steer", `{"action": "forget"}`, 400, "stop, resume, approve or deny"},
	} {
		if w := r.do("/page/api/"+c.path, c.body); w.Code != c.status || !strings.Contains(w.Body.String(), c.want) {
			t.Errorf("%s %.60s: %d %s", c.path, c.body, w.Code, w.Body)
		}
	}
}
