package main

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
)

const progressEvery = 2 * time.Second

// progress reports on long work, and says nothing about short work. It has its own timer, since the work may be stuck
// in one call.
type progress struct {
	doing string
	count atomic.Pointer[string]
}

// during runs work, and meanwhile says what it is doing whenever that has changed.
func during[T any](cmd *cobra.Command, doing string, work func(*progress) (T, error)) (T, error) {
	p := &progress{doing: doing}
	done, quiet := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(quiet)
		ticker := time.NewTicker(progressEvery)
		defer ticker.Stop()
		for said := ""; ; {
			select {
			case <-ticker.C:
			case <-done:
				return
			}
			if words := p.words(); words != said {
				said = words
				remark(cmd, "%s", words)
			}
		}
	}()
	defer func() { close(done); <-quiet }()
	return work(p)
}

func (p *progress) words() string {
	if count := p.count.Load(); count != nil {
		return p.doing + ": " + *count
	}
	return p.doing + "…"
}

func (p *progress) set(format string, args ...any) { p.count.Store(new(fmt.Sprintf(format, args...))) }

func (p *progress) of(done, total int) { p.set("%d of %d", done, total) }
