package stack

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/socketmode"
)

const (
	slackAppToken = "SLACK_APP_TOKEN" //nolint:gosec // A name, not a credential.
	// socketLimit bounds the first connection, and each call to Slack or to ingress.
	socketLimit = 20 * time.Second
)

// forSocketMode fills in what Socket Mode implies. Slack signs nothing there, so the secret is only ours and ingress's.
func (o Options) forSocketMode() (Options, error) {
	if !o.SocketMode {
		return o, nil
	}
	getenv := o.Getenv
	if !strings.HasPrefix(strings.TrimSpace(getenv(slackAppToken)), "xapp-") {
		return o, fmt.Errorf("--socket-mode needs %s, which starts with xapp-; make one with the scope connections:write "+
			"under App-Level Tokens, on the Slack app's Basic Information page", slackAppToken)
	}
	if getenv(slackToken) == "" {
		return o, fmt.Errorf("--socket-mode needs %s, from the Slack app's OAuth & Permissions page", slackToken)
	}
	implied := map[string]string{
		slackAPIURL: cmp.Or(getenv(slackAPIURL), slack.APIURL), slackSigningSecret: rand.Text(),
	}
	o.Getenv = func(name string) string { return cmp.Or(implied[name], getenv(name)) }
	return o, nil
}

// socket passes Slack's envelopes on to ingress, as the requests that Slack would have made.
type socket struct {
	*Stack
	client *socketmode.Client
	http   *http.Client
	tasks  sync.WaitGroup
	// first gets the outcome of the first connection.
	first chan error
	once  sync.Once
}

// openSocket returns once Slack has said hello. After that, a lost connection is made again.
func (s *Stack) openSocket(ctx context.Context) error {
	api := slack.New("", slack.OptionAppLevelToken(strings.TrimSpace(s.opts.Getenv(slackAppToken))),
		slack.OptionAPIURL(strings.TrimSuffix(s.opts.Getenv(slackAPIURL), "/")+"/"),
		slack.OptionHTTPClient(&http.Client{Timeout: socketLimit}))
	k := &socket{
		Stack: s, client: socketmode.New(api), first: make(chan error, 1),
		http: &http.Client{Timeout: socketLimit, Transport: &http.Transport{DisableKeepAlives: true}},
	}
	life, end := context.WithCancel(context.Background())
	s.onClose(func() error {
		end()
		k.tasks.Wait()
		return nil
	})
	k.tasks.Go(func() { k.listen(life) })
	k.tasks.Go(func() {
		if err := k.client.RunContext(life); life.Err() == nil {
			k.report(fmt.Errorf("the connection was refused, and is not tried again: %w", err))
		}
	})
	var err error
	select {
	case err = <-k.first:
	case <-time.After(socketLimit):
		err = errors.New("no hello came")
	case <-ctx.Done():
		return ctx.Err()
	}
	if err != nil {
		return fmt.Errorf("--socket-mode: %w; check %s, "+
			"and that the app has Socket Mode on (`baton manifest --socket-mode`)", err, slackAppToken)
	}
	return nil
}

// report passes the first outcome to openSocket, and later failures to the log.
func (k *socket) report(err error) {
	k.once.Do(func() {
		k.first <- err
		err = nil
	})
	if err != nil {
		k.opts.Notice("Socket Mode: " + err.Error())
	}
}

func (k *socket) listen(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case e := <-k.client.Events:
			switch data := e.Data.(type) {
			case *slack.ConnectionErrorEvent:
				k.report(data.ErrorObj)
			case *socketmode.ErrorBadMessage: // The library knows fewer events than ingress does.
				e.Request = new(socketmode.Request)
				// Anything but an envelope is left with no id, and is skipped.
				_ = json.Unmarshal(data.Message, e.Request)
			}
			if e.Type == socketmode.EventTypeHello {
				k.report(nil)
			} else if e.Request != nil && e.Request.EnvelopeID != "" {
				k.tasks.Go(func() { k.pass(ctx, e.Request) })
			}
		}
	}
}

// pass acknowledges an envelope only once ingress has stored it. Otherwise Slack sends it again.
func (k *socket) pass(ctx context.Context, envelope *socketmode.Request) {
	var err error
	switch envelope.Type {
	case socketmode.RequestTypeEventsAPI:
		err = k.post(ctx, "/slack/events", "application/json", string(envelope.Payload))
	case socketmode.RequestTypeInteractive:
		err = k.post(ctx, "/slack/interactions", "application/x-www-form-urlencoded",
			"payload="+url.QueryEscape(string(envelope.Payload)))
	}
	if err == nil {
		err = k.client.AckCtx(ctx, envelope.EnvelopeID, nil)
	}
	if err != nil && ctx.Err() == nil {
		k.opts.Notice("Socket Mode: an event was not acknowledged: " + err.Error())
	}
}

func (k *socket) post(ctx context.Context, path, contentType, body string) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, k.URL+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	now := strconv.FormatInt(time.Now().Unix(), 10)
	mac := hmac.New(sha256.New, []byte(k.opts.Getenv(slackSigningSecret)))
	mac.Write([]byte("v0:" + now + ":" + body))
	req.Header.Set("Content-Type", contentType)
	req.Header.Set("X-Slack-Request-Timestamp", now)
	req.Header.Set("X-Slack-Signature", "v0="+hex.EncodeToString(mac.Sum(nil)))
	resp, err := k.http.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("ingress answered %s", resp.Status)
	}
	return nil
}
