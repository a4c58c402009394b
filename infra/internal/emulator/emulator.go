// Package emulator runs kumo, which stands in for DynamoDB, SQS and S3, inside this process.
//
// kumo saves its data as snapshots, on a timer, so a kill would lose its last writes. [Emulator.Protect] puts a server
// in front of it that keeps each write in a journal before it answers, until a snapshot has that write too.
package emulator

import (
	"context"
	"fmt"
	"os"
	"syscall"

	"github.com/sivchari/kumo"
)

const dataVariable = "KUMO_DATA_DIR"

// UseFolder makes the emulator keep its data in a folder or, given "", in memory only. kumo reads that setting before
// main starts, so unless it is already right, the process starts again with the same id and arguments, and
// UseFolder does not return.
func UseFolder(dir string) error {
	if os.Getenv(dataVariable) == dir {
		return nil
	}
	self, err := os.Executable()
	if err == nil {
		err = os.Setenv(dataVariable, dir)
	}
	if err == nil {
		err = os.Setenv("KUMO_PERSIST_FLUSH_INTERVAL_MS", fmt.Sprint(saveInterval.Milliseconds()))
	}
	if err == nil {
		err = syscall.Exec(self, os.Args, os.Environ())
	}
	return fmt.Errorf("restart with the emulator's data folder: %w", err)
}

// Emulator is a server on a free loopback port. All those in one process share their data.
type Emulator struct {
	// URL is where clients find it. [Emulator.Protect] changes it.
	URL    string
	server *kumo.Server
	front  *front
}

// Start starts an emulator.
func Start() *Emulator {
	server := kumo.NewServer()
	return &Emulator{URL: server.URL, server: server}
}

// Protect restores the writes that a kill kept out of the snapshots, and moves the emulator to a URL at which every
// write is in the data folder before it is acknowledged. The tables, queues and buckets must be there by then.
// Notice is told when the data cannot be saved. Without a data folder, Protect does nothing.
func (e *Emulator) Protect(ctx context.Context, notice func(string)) error {
	dir := os.Getenv(dataVariable)
	if dir == "" {
		return nil
	}
	f, err := startFront(ctx, e.server.URL, dir, notice)
	if err != nil {
		return err
	}
	e.front = f
	e.URL = f.url
	return nil
}

// Close stops the emulator. One that is protected first waits until its snapshots have all the data.
func (e *Emulator) Close() error {
	defer e.server.Close()
	if e.front == nil {
		return nil
	}
	return e.front.close()
}
