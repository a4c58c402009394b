package stack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/baton-agent/baton/pkg/batontest"
)

// Where and as whom a person speaks, unless they say otherwise.
const (
	Channel = "C0GENERAL"
	User    = "U0YOU"
)

const (
	// maxText is Slack's limit on a message, in characters.
	maxText = 40000
	maxForm = 1 << 20
	maxWait = 15 * time.Minute
	// ackLimit covers Slack's first try and its immediate retry.
	ackLimit = 7 * time.Second
)

// threadRequest is a request to speak in a thread or to read it.
type threadRequest struct {
	channel, thread, user, text string
	mention                     bool
	wait                        time.Duration
}

func readThreadRequest(w http.ResponseWriter, r *http.Request) (t threadRequest, err error) {
	r.Body = http.MaxBytesReader(w, r.Body, maxForm)
	if err := r.ParseForm(); err != nil {
		return t, fmt.Errorf("send a form of up to %d bytes, as curl's --data-urlencode does: %w", maxForm, err)
	}
	t = threadRequest{
		channel: cmp.Or(r.Form.Get("channel"), Channel), thread: r.Form.Get("thread"),
		user: cmp.Or(r.Form.Get("user"), User), text: r.Form.Get("text"),
	}
	if ok, _ := regexp.MatchString(`^[CDG][A-Z0-9]{1,20}$`, t.channel); !ok {
		return t, errors.New("channel must be an id such as C0GENERAL, or D0YOU for a direct message")
	}
	if ok, _ := regexp.MatchString(`^[UW][A-Z0-9]{1,20}$`, t.user); !ok || t.user == batontest.SlackBotUser {
		return t, errors.New("user must be a person's id, such as U0YOU")
	}
	t.mention, err = strconv.ParseBool(cmp.Or(r.Form.Get("mention"), "true"))
	if err != nil {
		return t, errors.New("mention must be true or false")
	}
	t.wait, err = time.ParseDuration(cmp.Or(r.Form.Get("wait"), "0s"))
	if err != nil || t.wait < 0 || t.wait > maxWait {
		return t, errors.New("wait must be a duration of up to 15m, such as 30s")
	}
	return t, nil
}

func (w *Workspace) serveSay(out http.ResponseWriter, r *http.Request) {
	t, err := readThreadRequest(out, r)
	if err == nil && (strings.TrimSpace(t.text) == "" || utf8.RuneCountInString(t.text) > maxText) {
		err = fmt.Errorf("the form needs a text of 1 to %d characters, as in -d text=hello", maxText)
	}
	if err != nil {
		http.Error(out, err.Error(), http.StatusBadRequest)
		return
	}
	if t.thread != "" && !w.found(out, t) {
		return
	}
	say := w.Say
	if t.mention {
		say = w.Mention
	}
	ts, events := say(t.channel, t.thread, t.user, t.text)
	t.thread = cmp.Or(t.thread, ts)
	if !acknowledged(w.Send(events...), len(events)) {
		http.Error(out,
			"the message is in thread "+t.thread+", but ingress has not taken it; see the log", http.StatusBadGateway)
		return
	}
	w.writeThread(out, r, t)
}

func acknowledged(outcomes <-chan error, count int) bool {
	limit := time.After(ackLimit)
	for range count {
		select {
		case err := <-outcomes:
			if err != nil {
				return false
			}
		case <-limit:
			return false
		}
	}
	return true
}

func (w *Workspace) serveThread(out http.ResponseWriter, r *http.Request) {
	if t, err := readThreadRequest(out, r); err != nil {
		http.Error(out, err.Error(), http.StatusBadRequest)
	} else if w.found(out, t) {
		w.writeThread(out, r, t)
	}
}

// found reports whether the thread exists, and answers the request if it does not.
func (w *Workspace) found(out http.ResponseWriter, t threadRequest) bool {
	messages := w.Thread(t.channel, t.thread)
	if len(messages) > 0 && messages[0].TS == t.thread && messages[0].Thread == "" {
		return true
	}
	http.Error(out, fmt.Sprintf("there is no thread %.40q in %s; give the thread that /standin/say returned",
		t.thread, t.channel), http.StatusNotFound)
	return false
}

// threadJSON is a thread, for a person with curl.
type threadJSON struct {
	Channel string `json:"channel"`
	Thread  string `json:"thread"`
	// Answered is set if a reply follows the last thing that a person said.
	Answered bool          `json:"answered"`
	Messages []messageJSON `json:"messages"`
}

type messageJSON struct {
	TS        string   `json:"ts"`
	User      string   `json:"user"`
	Text      string   `json:"text"`
	Tag       string   `json:"tag,omitempty"`
	Only      string   `json:"only,omitempty"`
	Reactions []string `json:"reactions,omitempty"`
}

func (w *Workspace) describeThread(t threadRequest) threadJSON {
	v := threadJSON{Channel: t.channel, Thread: t.thread}
	for _, m := range w.Thread(t.channel, t.thread) {
		v.Answered = m.BotID != "" && (v.Answered || isReply(m))
		v.Messages = append(v.Messages, messageJSON{m.TS, m.User, m.Text, m.Tag, m.Only, m.Reactions})
	}
	return v
}

func (w *Workspace) writeThread(out http.ResponseWriter, r *http.Request, t threadRequest) {
	ctx, cancel := context.WithTimeout(r.Context(), t.wait)
	defer cancel()
	defer context.AfterFunc(w.ctx, cancel)()
	var v threadJSON
	// If the wait runs out, Answered shows that.
	_ = w.Wait(ctx, func() bool {
		v = w.describeThread(t)
		return v.Answered
	})

	out.Header().Set("Content-Type", "application/json")
	out.Header().Set("X-Content-Type-Options", "nosniff")
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v) // It fails only if the client has left.
}
