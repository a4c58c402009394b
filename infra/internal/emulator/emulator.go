// Package emulator runs kumo, which stands in for DynamoDB, SQS and S3, inside this process.
package emulator

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/sivchari/kumo"
)

const (
	dataVariable = "KUMO_DATA_DIR"
	// saveInterval is how much is lost if this process is killed.
	saveInterval = 200 * time.Millisecond
	// saveLimit bounds the wait for the last save.
	saveLimit = 20 * time.Second
)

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
	URL    string
	server *kumo.Server
}

// Start starts an emulator.
func Start() *Emulator {
	server := kumo.NewServer()
	return &Emulator{URL: server.URL, server: server}
}

// Close waits until the data is in its folder, if it has one, and stops the emulator.
func (e *Emulator) Close() error {
	defer e.server.Close()
	dir := os.Getenv(dataVariable)
	if dir == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), saveLimit)
	defer cancel()
	// kumo saves only on a timer, one service after another. One mark on disk shows that a round began after the last
	// write, and a second that the round has ended.
	for range 2 {
		if err := e.awaitMark(ctx, dir); err != nil {
			return fmt.Errorf("the latest data may not be saved in %s: %w", dir, err)
		}
	}
	return nil
}

func (e *Emulator) awaitMark(ctx context.Context, dir string) error {
	client, mark := sqs.NewFromConfig(Config(e.URL)), rand.Text()
	queue, err := client.CreateQueue(ctx, &sqs.CreateQueueInput{QueueName: new("save-marks")})
	if err != nil {
		return err
	}
	if _, err := client.TagQueue(ctx, &sqs.TagQueueInput{QueueUrl: queue.QueueUrl, Tags: map[string]string{"mark": mark}}); err != nil {
		return err
	}
	for ctx.Err() == nil {
		if saved, _ := os.ReadFile(filepath.Join(dir, "sqs.json")); bytes.Contains(saved, []byte(mark)) {
			return nil
		}
		time.Sleep(saveInterval / 10)
	}
	return ctx.Err()
}
