package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"

	"github.com/baton-agent/baton/infra/internal/emulator"
)

const emulatorCommand = "emulator"

// serveEmulator prints an emulator's URL, and serves until its input closes, so it cannot outlive the bench.
func serveEmulator() {
	fmt.Println(emulator.Start().URL)
	_, _ = io.Copy(io.Discard, os.Stdin) // Any end will do.
}

// emulatorApart starts an emulator in a process of its own. A call from the bench then costs what one from a function
// does.
func emulatorApart(ctx context.Context) (url string, stop func()) {
	cmd := exec.CommandContext(ctx, must(os.Executable()), emulatorCommand)
	lifeline, out := must(cmd.StdinPipe()), must(cmd.StdoutPipe())
	check(cmd.Start())
	return strings.TrimSpace(must(bufio.NewReader(out).ReadString('\n'))), func() {
		_ = lifeline.Close()
		_ = cmd.Wait() // It has nothing to save.
	}
}
