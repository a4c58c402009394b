// Package lambda runs functions on this machine as Lambda does: each instance is a child process that takes one
// invocation at a time over the Runtime API.
package lambda

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"sync"
	"syscall"
)

// ErrClosed is the outcome of an invocation that the host's end cut short.
var ErrClosed = errors.New("the local stack is stopping")

// Host owns the processes of some functions.
type Host struct {
	ctx         context.Context
	cancel      context.CancelFunc
	supervisors sync.WaitGroup

	// The reaper is a shell that leads the process group of every instance. It kills the group when the lifeline, its
	// standard input, closes. The kernel closes that however this process ends, even by SIGKILL, so no instance is
	// left.
	reaper   *exec.Cmd
	lifeline io.Closer
	closing  sync.Once
}

// NewHost returns a host with no functions.
func NewHost() (*Host, error) {
	// A group that loses its parent while a member is stopped gets SIGHUP, which must not end the reaper first.
	reaper := exec.CommandContext(context.Background(), "/bin/sh", "-c",
		`trap '' HUP INT TERM; read -r _; kill -s KILL 0`, "baton-reaper")
	reaper.Env = []string{}
	reaper.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := reaper.StdinPipe()
	if err == nil {
		err = reaper.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("start the process that cleans up after the functions: %w", err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	return &Host{ctx: ctx, cancel: cancel, reaper: reaper, lifeline: lifeline}, nil
}

// Close kills every instance and whatever it started, and waits for the instances to end.
func (h *Host) Close() {
	h.closing.Do(func() {
		h.cancel()
		_ = h.lifeline.Close()
		h.supervisors.Wait()
		_ = h.reaper.Wait() // It ends by killing itself.
	})
}
