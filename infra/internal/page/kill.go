package page

import (
	"net/http"
	"os"
	"slices"
	"sync"
	"time"
)

// maxKills is how many kills are remembered, for the timeline.
const maxKills = 100

// kill is a press of the button. The log cannot know when a worker died, so the page remembers.
type kill struct {
	At   time.Time `json:"at"`
	PIDs []int     `json:"pids"`
}

type killer struct {
	busy func() []*os.Process

	mu    sync.Mutex
	kills []kill
}

func (k *killer) kill(*http.Request, struct{}) (any, error) {
	done := kill{At: time.Now()}
	for _, process := range k.busy() {
		if err := process.Kill(); err == nil { // It fails only for one that has just ended.
			done.PIDs = append(done.PIDs, process.Pid)
		}
	}
	if len(done.PIDs) == 0 {
		return nil, refuse(http.StatusConflict, "no worker is at work; start a slow turn first")
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.kills = append(k.kills[max(0, len(k.kills)+1-maxKills):], done)
	return done, nil
}

type workers struct {
	Busy  int    `json:"busy"`
	Kills []kill `json:"kills,omitempty"`
}

func (k *killer) workers(*http.Request) (any, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	return workers{Busy: len(k.busy()), Kills: slices.Clone(k.kills)}, nil
}
