package toolbox_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/png"
	"io"
	"net"
	"net/url"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/tools/toolbox"
	"github.com/baton-agent/baton/pkg/model"
	"github.com/baton-agent/baton/pkg/tool"
)

func TestBuiltIn(t *testing.T) {
	r := openWith(t, "", toolbox.Options{Now: func() time.Time { return time.Date(2026, 7, 1, 23, 30, 0, 0, time.UTC) }})
	equal(t, "UTC", r.run("current_time", ""), answered("2026-07-01T23:30:00Z (Wednesday, UTC)"))
	equal(t, "a zone", r.run("current_time", `{"timezone": "Asia/Kolkata"}`),
		answered("2026-07-02T05:00:00+05:30 (Thursday, Asia/Kolkata)"))
	for _, zone := range []string{"Mars/Olympus", "Local"} {
		contains(t, r.run("current_time", `{"timezone": "`+zone+`"}`).Result.Text, "is not a time zone")
	}
	equal(t, "progress", r.run("report_progress", `{"text": " Reading\nlogs "}`).Result.Progress, "Reading logs")
	equal(t, "long progress", r.run("report_progress", `{"text": "`+strings.Repeat("é", 400)+`"}`).Result.Progress,
		strings.Repeat("é", 148)+"…")
	equal(t, "blank progress", r.run("report_progress", `{"text": " "}`).Result.IsError, true)
	for name, input := range map[string]string{"current_time": "", "report_progress": `{"text": "x"}`} {
		equal(t, name, r.vet(name, input), conversation.Verdict{Replay: conversation.ReplaySafe, Timeout: time.Minute})
	}
}

func TestAToolLearnsItsCall(t *testing.T) {
	r := open(t, "", doing("who", func(ctx context.Context, c tool.Call) (tool.Result, error) {
		secret, err := c.Secret(ctx, "TOKEN")
		return tool.Text(strings.Join([]string{c.IdempotencyKey, c.Conversation, c.Agent, c.Requester, secret, "\xff"}, " ")), err
	}))
	equal(t, "result", r.run("who", ""), answered("key-1 slack:C1:1.0 default U1 [redacted] \uFFFD"))
}

func TestAnErrorIsAResultUnlessTheCallMayHaveWorked(t *testing.T) {
	refused := &url.Error{Op: "Post", URL: "u", Err: &net.OpError{Op: "dial", Net: "tcp", Err: context.DeadlineExceeded}}
	for err, want := range map[error]conversation.ToolReturned{
		errors.New("401 for Bearer abcdefghijklmnop"): failed("401 for [redacted]"),
		refused: failed(refused.Error()),
		fmt.Errorf("deploy: %w", tool.ErrUnknownOutcome):   lost("it could not tell whether it had worked"),
		&url.Error{Op: "Post", URL: "u", Err: io.EOF}:      lost("a request that it made got no answer"),
		fmt.Errorf("deploy: %w", context.DeadlineExceeded): lost("a request that it made got no answer"),
	} {
		equal(t, err.Error(), open(t, "", returning("a", tool.Result{}, err)).run("a", ""), want)
	}
}

type nilError struct{ text string }

func (e *nilError) Error() string { return e.text }

func TestACrashIsLost(t *testing.T) {
	for name, f := range map[string]func(secret string) error{
		"panic":                func(secret string) error { panic("with " + secret) },
		"Goexit":               func(string) error { runtime.Goexit(); return nil },
		"an error that panics": func(string) error { return (*nilError)(nil) },
	} {
		r := open(t, "", doing("a", func(ctx context.Context, c tool.Call) (tool.Result, error) {
			secret, _ := c.Secret(ctx, "TOKEN")
			return tool.Result{}, f(secret)
		}))
		equal(t, name, r.run("a", ""), lost("it crashed"))
		equal(t, "stacks in the log", r.out.count(`"stack":"goroutine`), 1)
	}
}

func TestACallThatDoesNotEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		defer close(release)
		deaf := doing("deaf", func(context.Context, tool.Call) (tool.Result, error) { <-release; return tool.Text("late"), nil })
		deaf.Timeout = 30 * time.Second
		r := open(t, "", deaf,
			doing("polite", func(ctx context.Context, _ tool.Call) (tool.Result, error) {
				<-ctx.Done()
				return tool.Result{}, ctx.Err()
			}),
			doing("just", func(ctx context.Context, _ tool.Call) (tool.Result, error) {
				<-ctx.Done()
				return tool.Text("made it"), nil
			}))
		equal(t, "deaf", r.run("deaf", ""), lost("it timed out after 30s"))
		equal(t, "polite", r.run("polite", ""), lost("it timed out after 1m0s"))
		equal(t, "just in time", r.run("just", ""), answered("made it"))

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		equal(t, "stopped", r.Run(ctx, runOf("deaf", "")), lost("it was cancelled while it was running"))
		equal(t, "stopped before", r.Run(ctx, runOf("just", "")), failed("Not run: it was cancelled before it started."))

		time.AfterFunc(time.Second, r.Close)
		equal(t, "closed", r.run("polite", ""), lost("it was cancelled while it was running"))
	})
}

func TestCheck(t *testing.T) {
	checked := doing("a", func(context.Context, tool.Call) (tool.Result, error) {
		t.Error("a check ran the tool")
		return tool.Result{}, nil
	})
	checked.Check = func(_ context.Context, c tool.Call, _ none) (tool.Result, bool, error) {
		if c.IdempotencyKey == "broken" {
			return tool.Text("found"), true, errors.New("down")
		}
		return tool.Text("found"), c.IdempotencyKey == "done", nil
	}
	r := open(t, "", checked)
	equal(t, "verdict", r.vet("a", ""), conversation.Verdict{Replay: conversation.ReplayCheck, Timeout: time.Minute})
	for _, c := range []struct {
		tool, key string
		want      conversation.ToolReturned
	}{
		{"a", "done", answered("found")},
		{"a", "not done", lost("its worker was lost, and a check found no sign of it yet")},
		{"a", "broken", lost("its worker was lost, and the check on it failed")},
		{"gone", "done", lost("its worker was lost, and it could not be checked")},
		{"current_time", "done", lost("its worker was lost, and it could not be checked")},
	} {
		run := runOf(c.tool, "")
		run.Check, run.IdempotencyKey = true, c.key
		equal(t, c.tool+" "+c.key, r.Run(t.Context(), run), c.want)
	}
}

func TestALongResultIsCut(t *testing.T) {
	var text string
	r := open(t, "limits: {tool_result_bytes: 1000}", doing("a", func(ctx context.Context, c tool.Call) (tool.Result, error) {
		_, err := c.Secret(ctx, "TOKEN")
		return tool.Text(text), err
	}))
	for shift := range len(token) {
		text = strings.Repeat("x", shift) + strings.Repeat("😀"+token, 200)
		got := r.run("a", "").Result.Text
		if len(got) > 1000 || len(got) < 990 || !utf8.ValidString(got) || strings.Contains(got, "😀s") {
			t.Errorf("%d bytes: %q", len(got), got)
		}
		contains(t, got, "[Cut off here")
	}
	text = strings.Repeat("x", 1000)
	equal(t, "at the limit", r.run("a", ""), answered(text))
	text = " "
	equal(t, "blank", r.run("a", ""), answered("[The tool returned no text.]"))
}

func pngOf(t *testing.T, width int) []byte {
	var b bytes.Buffer
	if err := png.Encode(&b, image.NewGray(image.Rect(0, 0, width, 1))); err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

func TestImages(t *testing.T) {
	good := tool.Image{Data: pngOf(t, 1)}
	got := open(t, "", returning("a", tool.Result{Text: "Charts.", Images: []tool.Image{
		{Name: "cpu.png", Data: good.Data}, {Data: []byte("<svg/>")}, {Data: pngOf(t, 8001)},
		{Data: append(pngOf(t, 1), make([]byte, 4<<20)...)}, good, good, good, good, good,
	}}, nil)).run("a", "").Result
	contains(t, got.Text, "Charts.", "image 2, which is not a PNG",
		"image 3, which is over 8000 pixels", "image 4, which is over 3750000 bytes", "2 more images")
	equal(t, "files", len(got.Files), 4)
	equal(t, "file", got.Files[0], model.File{Name: "cpu.png", MediaType: "image/png", Data: good.Data})
}
