package main

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

const (
	asCommand = "BATON_TEST_AS_COMMAND"
	// hangLimit turns a hang into a failure that shows the command's output.
	hangLimit = 6 * time.Minute
)

// TestMain makes the test binary the command too, and so also the stock functions.
func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" || os.Getenv("AWS_LAMBDA_RUNTIME_API") != "" {
		main()
		return
	}
	m.Run()
}

// batonProcess prepares the command as a process in dir, with no environment but env.
func batonProcess(t *testing.T, dir string, env []string, args ...string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), hangLimit)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, self, args...)
	cmd.Dir, cmd.Env = dir, append([]string{asCommand + "=1", "TMPDIR=" + t.TempDir()}, env...)
	return cmd
}

// devProcess is a running `baton dev`.
type devProcess struct {
	t     *testing.T
	url   string
	aws   string
	cmd   *exec.Cmd
	lines chan string
	// output is whole once lines is closed.
	output strings.Builder
}

func startDev(t *testing.T, dir string, env []string, args ...string) *devProcess {
	t.Helper()
	args = append([]string{"dev", "--addr", "127.0.0.1:0", "--workers", "1"}, args...)
	d := watch(t, batonProcess(t, dir, env, args...))
	d.url = d.await(`ready at (http://[\d.:]+)`)[1]
	if !slices.Contains(args, "--socket-mode") {
		d.aws = d.await(`AWS emulator: +(\S+)`)[1]
	}
	return d
}

// watch starts a command that runs until it is ended.
func watch(t *testing.T, cmd *exec.Cmd) *devProcess {
	t.Helper()
	d := &devProcess{t: t, cmd: cmd, lines: make(chan string, 10000)}
	pipe, err := d.cmd.StdoutPipe()
	if err == nil {
		d.cmd.Stderr = d.cmd.Stdout
		err = d.cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	go d.read(pipe)
	t.Cleanup(func() {
		if _ = d.end(syscall.SIGKILL); t.Failed() {
			t.Log(d.output.String())
		}
	})
	return d
}

func (d *devProcess) read(pipe io.Reader) {
	defer close(d.lines)
	for scanner := bufio.NewScanner(pipe); scanner.Scan(); {
		d.output.WriteString(scanner.Text() + "\n")
		d.lines <- scanner.Text()
	}
}

// await returns the groups of the next line that matches.
func (d *devProcess) await(pattern string) []string {
	d.t.Helper()
	expr := regexp.MustCompile(pattern)
	for line := range d.lines {
		if groups := expr.FindStringSubmatch(line); groups != nil {
			return groups
		}
	}
	d.t.Fatalf("the command ended without printing %s", pattern)
	return nil
}

// end signals the command and returns how it exited, which also reports a race in it.
func (d *devProcess) end(signal syscall.Signal) error {
	_ = d.cmd.Process.Signal(signal) // It may have ended.
	for open := true; open; {
		_, open = <-d.lines
	}
	return d.cmd.Wait()
}
