package lambda

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"github.com/baton-agent/baton/infra/internal/loopback"
)

// instance is one process, and the Runtime API that it alone talks to.
type instance struct {
	pid     int // Zero if there never was a process.
	process *os.Process
	kill    context.CancelFunc
	api     *runtimeAPI

	exited chan struct{}
	status string // Set before exited closes.
}

// launch starts a process, and waits for it to ask for an event. After an error, only the instance's pid is of use.
func (f *Function) launch() (*instance, error) {
	ctx, kill := context.WithCancel(f.host.ctx)
	in := &instance{kill: kill, api: newRuntimeAPI(f.spec.Name), exited: make(chan struct{})}
	listener, err := loopback.Listen(ctx, loopback.AnyPort)
	if err != nil {
		kill()
		return in, err
	}
	server := loopback.Serve(listener, loopback.Guard(in.api.handler()))

	cmd := exec.CommandContext(ctx, f.spec.Command[0], f.spec.Command[1:]...)
	cmd.Env = append(slices.Clone(f.spec.Env),
		"AWS_LAMBDA_RUNTIME_API="+listener.Addr().String(),
		"AWS_LAMBDA_FUNCTION_NAME="+f.spec.Name,
		"AWS_LAMBDA_FUNCTION_VERSION=$LATEST")
	if f.spec.MemoryMiB > 0 {
		cmd.Env = append(cmd.Env, fmt.Sprint("AWS_LAMBDA_FUNCTION_MEMORY_SIZE=", f.spec.MemoryMiB))
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: f.host.reaper.Process.Pid}
	cmd.WaitDelay = time.Second // A child of the function may hold its output open.
	output := &lineWriter{emit: func(line []byte) { f.spec.Output(cmd.Process.Pid, line) }}
	cmd.Stdout, cmd.Stderr = output, output
	if err := cmd.Start(); err != nil {
		kill()
		_ = server.Close()
		return in, err
	}
	in.pid = cmd.Process.Pid
	in.process = cmd.Process
	go in.wait(cmd, output, server)

	select {
	case <-in.api.ready:
		return in, nil
	case <-in.exited:
		err = in.death()
	case <-time.After(startLimit):
		err = fmt.Errorf("it asked for no event in %s", startLimit)
	}
	in.stop()
	if output.last != "" {
		err = fmt.Errorf("%w after printing: %s", err, output.last)
	}
	return in, err
}

func (in *instance) wait(cmd *exec.Cmd, output *lineWriter, server *http.Server) {
	_ = cmd.Wait() // The state says more than the error.
	output.flush()
	_ = server.Close()
	in.status = cmd.ProcessState.String()
	close(in.exited)
}

// invoke runs one call. With fatal, the instance must not be used again.
func (in *instance) invoke(c *call, timeout time.Duration) (outcome result, fatal bool) {
	c.deadline = time.Now().Add(timeout)
	limit := time.NewTimer(timeout)
	defer limit.Stop()
	next := in.api.next
	for {
		select {
		case next <- c:
			next = nil
		case posted := <-in.api.posted:
			if posted.id == c.id {
				return posted.result, posted.crashing
			}
		case <-in.exited:
			return result{err: in.death()}, true
		case <-limit.C:
			return result{err: fmt.Errorf("%w after %s", ErrTimeout, timeout)}, true
		}
	}
}

func (in *instance) death() error { return fmt.Errorf("%w (%s)", ErrDied, in.status) }

func (in *instance) stop() {
	in.kill()
	<-in.exited
}
