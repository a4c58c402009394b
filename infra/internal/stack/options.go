package stack

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/baton-agent/baton/infra/internal/loopback"
	"github.com/baton-agent/baton/pkg/ops"
)

const (
	// maxWorkerTimeout is Lambda's, and keeps an invocation shorter than the queue's visibility timeout.
	maxWorkerTimeout = 15 * time.Minute
	minHeartbeat     = 100 * time.Millisecond
	maxWorkers       = 64
)

// Options configures a stack. Errors call the fields by the flags of `baton dev`.
type Options struct {
	Addr string
	// Config is the config's path. Without one, ConfigText is used.
	Config     string
	ConfigText []byte
	// Data is the folder in which everything is kept. Without one, nothing is.
	Data string
	// Functions is a folder with the binaries ingress, worker, heartbeat and api. Without one, this program is run
	// with the arguments "function" and one of those names.
	Functions string
	// AWSEndpoint is another emulator, to use in place of the embedded one.
	AWSEndpoint string
	// SocketMode takes events from a real workspace over a WebSocket, with the token in SLACK_APP_TOKEN.
	SocketMode bool

	Workers       int
	WorkerTimeout time.Duration
	Heartbeat     time.Duration

	// Getenv supplies the settings and secrets that are passed on to the functions.
	Getenv func(string) string
	// Secrets names those that Go tools ask for, which the config does not show.
	Secrets []string
	// Output gets each line that a function prints, and Notice what the stack itself has to say. Both are called
	// concurrently.
	Output func(Line)
	Notice func(string)
}

// Defaults returns the options of a plain `baton dev`, with no environment and no output.
func Defaults() Options {
	return Options{
		Addr: "127.0.0.1:8080", Data: ".baton",
		Workers: 8, WorkerTimeout: 300 * time.Second, Heartbeat: time.Minute,
		Getenv: func(string) string { return "" }, Output: func(Line) {}, Notice: func(string) {},
	}
}

// Scratch returns the options of a stack that takes a free port, keeps nothing, and sees no setting but the lease.
func Scratch(config string, lease time.Duration) Options {
	o := Defaults()
	o.Addr = loopback.AnyPort
	o.Data = ""
	o.ConfigText = []byte(config)
	o.Getenv = func(name string) string { return map[string]string{"BATON_LEASE": lease.String()}[name] }
	return o
}

// ErrOption matches an error in a flag's value.
var ErrOption = errors.New("wrong option")

type optionError struct{ error }

func (optionError) Is(target error) bool { return target == ErrOption }

func (o Options) check() error {
	if err := o.checkFlags(); err != nil {
		return optionError{err}
	}
	return o.checkSlack()
}

func (o Options) checkFlags() error {
	if err := loopback.Check(o.Addr); err != nil {
		return fmt.Errorf("--addr: %w", err)
	}
	if o.WorkerTimeout < time.Second || o.WorkerTimeout > maxWorkerTimeout {
		return fmt.Errorf("--worker-timeout is %s; it must be from 1s to %.0fs",
			o.WorkerTimeout, maxWorkerTimeout.Seconds())
	}
	if o.Workers < 1 || o.Workers > maxWorkers {
		return fmt.Errorf("--workers is %d; it must be from 1 to %d", o.Workers, maxWorkers)
	}
	if o.Heartbeat < minHeartbeat {
		return fmt.Errorf("--heartbeat is %s; it must be %s or more", o.Heartbeat, minHeartbeat)
	}
	for _, name := range o.Secrets {
		if err := ops.CheckSecretName(name); err != nil {
			return fmt.Errorf("--secret: %w", err)
		} else if strings.HasPrefix(name, "AWS_") {
			return fmt.Errorf("--secret %s: the local functions get no AWS variable, "+
				"so that they cannot reach a real account", name)
		} else if o.Getenv(name) == "" {
			return fmt.Errorf("--secret %s: that variable is not set", name)
		}
	}
	if o.AWSEndpoint != "" && !isLoopbackURL(o.AWSEndpoint) {
		return errors.New("--aws-endpoint must be the URL of an emulator on this machine, such as http://127.0.0.1:5000")
	}
	return nil
}

func (o Options) checkSlack() error {
	if o.Getenv(slackAPIURL) == "" {
		return nil
	}
	if httpURL(o.Getenv(slackAPIURL)) == nil {
		return fmt.Errorf("%s must be an http or https URL; unset it to use the Slack stand-in", slackAPIURL)
	}
	for _, name := range []string{slackToken, slackSigningSecret} {
		if o.Getenv(name) == "" {
			return fmt.Errorf("%s is set, so %s must be set too", slackAPIURL, name)
		}
	}
	return nil
}

func isLoopbackURL(text string) bool {
	u := httpURL(text)
	return u != nil && loopback.Is(u.Hostname())
}

// httpURL returns nil for text that is not an absolute http or https URL.
func httpURL(text string) *url.URL {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return nil
	}
	return u
}
