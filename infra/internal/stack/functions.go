package stack

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/baton-agent/baton/infra/internal/lambda"
)

// The functions, by their logical ids in template.yaml.
const (
	Ingress   = "Ingress"
	Worker    = "Worker"
	Heartbeat = "Heartbeat"
	API       = "Api"
)

const (
	ingressInstances = 4
	// apiBurst is large, since a stream holds an instance to its end, also after its client has left.
	apiBurst = 63
	// A test holds these equal to the template's.
	ingressTimeout   = 10 * time.Second
	heartbeatTimeout = 50 * time.Second
	apiTimeout       = 300 * time.Second
)

// MemoryMiB is each function's size in template.yaml. A test holds them equal.
var MemoryMiB = map[string]int{Ingress: 512, Worker: 512, Heartbeat: 128, API: 256}

// Line is one line of a function's output.
type Line struct {
	Function string
	PID      int
	Text     string
}

// The messages in a worker's log that trace a slice.
const (
	SliceBegan = "slice began"
	Logged     = "logged"
	SliceEnded = "slice ended"
)

// Record is what a line of a worker's log says about a slice.
type Record struct {
	Level        string   `json:"level"`
	Msg          string   `json:"msg"`
	Conversation string   `json:"conversation"`
	Takeover     bool     `json:"takeover"`
	Events       []string `json:"events"`
	Tool         string   `json:"tool"`
	How          string   `json:"how"`
}

// Record reads the line. One that is not JSON, such as a panic's, counts as an error.
func (l Line) Record() Record {
	var r Record
	if _, broken := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(l.Text), &r)); broken {
		return Record{Level: "ERROR", Msg: l.Text}
	}
	return r
}

func (s *Stack) startFunctions(ctx context.Context, env *environment) (*lambda.Host, error) {
	host, err := lambda.NewHost()
	if err != nil {
		return nil, err
	}
	s.onClose(func() error { host.Close(); return nil })
	for _, f := range []struct {
		id               string
		function         **lambda.Function
		instances, burst int
		timeout          time.Duration
	}{
		{Worker, &s.Worker, s.opts.Workers, 0, s.opts.WorkerTimeout},
		{Ingress, &s.Ingress, ingressInstances, 0, ingressTimeout},
		{Heartbeat, &s.Heartbeat, 1, 0, heartbeatTimeout},
		{API, &s.API, 1, apiBurst, apiTimeout},
	} {
		command, err := s.command(strings.ToLower(f.id))
		if err != nil {
			return nil, err
		}
		*f.function, err = host.Start(ctx, lambda.Spec{
			Name: name + "-" + f.id, Command: command, Env: env.of(f.id),
			Timeout: f.timeout, Instances: f.instances, Burst: f.burst,
			MemoryMiB: MemoryMiB[f.id],
			Output:    func(pid int, line []byte) { s.opts.Output(Line{Function: f.id, PID: pid, Text: string(line)}) },
			Ended: func(pid int, cause error) {
				s.opts.Notice(fmt.Sprintf("%s %d: %v; starting another", f.id, pid, cause))
			},
		})
		if err != nil {
			return nil, err
		}
	}
	return host, nil
}

func (s *Stack) command(function string) ([]string, error) {
	if s.opts.Functions == "" {
		self, err := os.Executable()
		return []string{self, "function", function}, err
	}
	path, err := filepath.Abs(filepath.Join(s.opts.Functions, function))
	if err == nil {
		_, err = exec.LookPath(path)
	}
	if err != nil {
		return nil, fmt.Errorf("--functions: %s is not a program; build the functions with `go build -o %s/ ./functions/...`",
			path, filepath.Clean(s.opts.Functions))
	}
	return []string{path}, nil
}

// failed reports an invocation's failure. A death or a timeout is left out, as the end of its process is reported.
func (s *Stack) failed(function string, err error) {
	if !errors.Is(err, lambda.ErrDied) && !errors.Is(err, lambda.ErrTimeout) {
		s.opts.Notice(fmt.Sprintf("%s: %v", function, err))
	}
}
