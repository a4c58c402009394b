package stack

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync"

	"github.com/baton-agent/baton/pkg/batontest"
)

const workspaceFileName = "slack.json"

// workspaceFile keeps the Slack stand-in in the data folder. A nil one keeps nothing.
type workspaceFile struct {
	data  folder
	slack *batontest.Slack

	mu    sync.Mutex
	saved []byte
}

// openWorkspaceFile restores the stand-in.
func openWorkspaceFile(data folder, slack *batontest.Slack) (*workspaceFile, error) {
	saved, err := data.read(workspaceFileName)
	if err == nil && saved != nil {
		err = slack.UnmarshalJSON(saved)
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read; remove the data folder to start afresh: %w",
			data.path(workspaceFileName), err)
	}
	return &workspaceFile{data: data, slack: slack, saved: saved}, nil
}

// save returns once the file has every change so far.
func (f *workspaceFile) save() error {
	if f == nil {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	now, err := f.slack.MarshalJSON()
	if err == nil && !bytes.Equal(now, f.saved) {
		err = f.data.write(workspaceFileName, now)
	}
	if err != nil {
		return fmt.Errorf("save the Slack stand-in: %w", err)
	}
	f.saved = now
	return nil
}

// afterSaving holds each answer back until the stand-in is saved. That goes for reads too: a worker that finds its
// post in a thread never sends it again.
func (w *Workspace) afterSaving(next http.Handler) http.Handler {
	return http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		held := httptest.NewRecorder()
		next.ServeHTTP(held, r)
		if err := w.file.save(); err != nil {
			w.notice(err.Error())
			http.Error(out, err.Error(), http.StatusInternalServerError)
			return
		}
		maps.Copy(out.Header(), held.Header())
		out.WriteHeader(held.Code)
		_, _ = held.Body.WriteTo(out) // It fails only if the client has left.
	})
}
