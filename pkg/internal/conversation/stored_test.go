package conversation_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/codec"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	"github.com/baton-agent/baton/pkg/internal/conversation/spend"
	"github.com/baton-agent/baton/pkg/internal/surface/slack/render"
)

// storedLogs returns the logs that releases wrote, by file name.
func storedLogs(t testing.TB) map[string][]byte {
	files, _ := filepath.Glob("testdata/format*/*.jsonl")
	if len(files) == 0 {
		t.Fatal("there are no stored logs")
	}
	logs := map[string][]byte{}
	for _, file := range files {
		log, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		logs[file] = log
	}
	return logs
}

var someRules = conversation.Rules{
	Agent: "default", Policy: openPolicy{}, Models: []string{"m"}, Window: 1000, Retention: time.Hour,
	Surface: render.Slack{}, Caps: spend.Caps{Steps: 50, Slices: 50, Crashes: 5, Repeats: 10, Time: time.Hour},
}

// openPolicy admits everyone, and has only the default agent.
type openPolicy struct{}

func (openPolicy) Admit(a conversation.Actor) (conversation.Actor, string) { return a, "" }
func (openPolicy) Successor(string) conversation.Successor {
	return conversation.Successor{Agent: "default"}
}
func (openPolicy) Servers(string) map[string]string { return nil }
func (openPolicy) Address(_, _ string) string       { return "" }

func TestNextChangesNothing(t *testing.T) {
	for file, log := range storedLogs(t) {
		var s conversation.State
		for line := range bytes.Lines(log) {
			entry, _ := conversation.DecodeEntry(line)
			if err := s.Fold(entry); err != nil {
				t.Fatal(err)
			}
			in := conversation.Input{ID: "slack:C1:1.1", Epoch: entry.Epoch + 1, Now: entry.At.Add(48 * time.Hour), Rules: someRules}
			hello := &mail.Message{Text: "hello", Addressed: true}
			in.Mail = []conversation.Mail{
				{ID: "new", Kind: mail.KindMessage, From: "U1", SentAt: entry.At, Message: hello},
				{ID: "stop", Kind: mail.KindStop, From: "U1", SentAt: entry.At - 1},
			}
			before, _ := codec.Marshal(s)
			first := conversation.Next(&s, in)
			if after, _ := codec.Marshal(s); !bytes.Equal(before, after) || !reflect.DeepEqual(first, conversation.Next(&s, in)) {
				t.Fatalf("%s: a decision changed the state after %s", file, line)
			}
		}
	}
}

// FuzzLog requires that damage is either reported as such or harmless to fold.
func FuzzLog(f *testing.F) {
	for _, log := range storedLogs(f) {
		f.Add(log)
	}
	for _, seed := range []string{
		`{"v":2}`, `{"v":1,"events":[{}]}`, `{"v":1,"events":[{"routed":null}]}`, `{"v":1,"events":[{"compacted":{"cut":-1}}]}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, log []byte) {
		var s conversation.State
		for line := range bytes.Lines(log) {
			entry, err := conversation.DecodeEntry(line)
			if err == nil {
				err = s.Fold(entry)
			}
			if errors.Is(err, conversation.ErrCorrupt) || errors.Is(err, conversation.ErrNewer) {
				return
			} else if err != nil {
				t.Fatalf("an error of no known kind: %v", err)
			}
			s.Lifecycle()
			data, err := entry.Encode()
			if err == nil {
				_, err = conversation.DecodeEntry(data)
			}
			if err != nil {
				t.Fatalf("what was read cannot be written and read again: %v", err)
			}
		}
	})
}

// The simulator's tests require that the stored logs have every event.
func TestStoredLogsHaveEveryKindOfMail(t *testing.T) {
	taken := map[mail.Kind]bool{}
	for _, log := range storedLogs(t) {
		for line := range bytes.Lines(log) {
			entry, _ := conversation.DecodeEntry(line)
			for _, ev := range entry.Events {
				if m, ok := ev.(*conversation.MailTaken); ok {
					taken[m.Kind] = true
				}
			}
		}
	}
	for _, kind := range mail.Kinds {
		if !taken[kind] {
			t.Errorf("no stored log takes mail of kind %s", kind)
		}
	}
}
