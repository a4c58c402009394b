// Package toolbox puts built-in, Go and MCP tools behind one policy. It says what the model is offered, whether a call
// may run, and how the call ended. Start at vet.go for what may run, and at policy.go for how the config's rules
// combine.
package toolbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"reflect"
	"slices"
	"time"

	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/metrics"
	"github.com/baton-agent/baton/pkg/internal/secrets"
	"github.com/baton-agent/baton/pkg/internal/tools/mcp"
	"github.com/baton-agent/baton/pkg/internal/tools/signin"
	"github.com/baton-agent/baton/pkg/tool"
)

// defaultTimeout is for a Go tool that sets none.
const defaultTimeout = time.Minute

// Options are what a toolbox needs. Each may be left out.
type Options struct {
	Config  *config.Config
	Tools   []tool.Tool
	Secrets *secrets.Vault
	Metrics *metrics.Recorder
	Log     *slog.Logger
	// HTTPClient gives the transport that is used for MCP servers.
	HTTPClient *http.Client
	Now        func() time.Time
	Natives    []Native
	// InGroup reports whether a user is in a Slack user group.
	InGroup func(ctx context.Context, group, user string) (bool, error)
	// GroupMembers lists a Slack user group, to find the approvers whom two policies share.
	GroupMembers func(ctx context.Context, group string) ([]string, error)
	// PublicURL is the ingress function's address, for callbacks.
	PublicURL string
	// Accounts has people's own tokens, for the servers that they sign in to.
	Accounts *signin.Accounts
}

// Toolbox holds what all slices share. It never changes, so it is safe for concurrent use.
type Toolbox struct {
	opts Options
	// local has the built-in and Go tools by name, under their own policies.
	local []*knownTool
}

// New checks the Go tools' definitions. It does no I/O.
func New(opts Options) (*Toolbox, error) {
	if opts.Config == nil {
		opts.Config = config.Default()
	}
	if opts.Now == nil {
		opts.Now = time.Now
	}
	opts.Secrets = cmp.Or(opts.Secrets, secrets.Fixed(nil))
	opts.Log = cmp.Or(opts.Log, slog.New(slog.DiscardHandler))
	b := &Toolbox{opts: opts}
	var errs []error
	for _, t := range builtIn(opts.Now) {
		errs = append(errs, b.add(t, SourceBuiltIn))
	}
	for i := range opts.Natives {
		errs = append(errs, b.addNative(&opts.Natives[i]))
	}
	for _, t := range opts.Tools {
		errs = append(errs, b.add(t, SourceGo))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	slices.SortFunc(b.local, byName)
	return b, nil
}

func isNil(given tool.Tool) bool {
	v := reflect.ValueOf(given)
	return given == nil || v.Kind() == reflect.Pointer && v.IsNil()
}

func (b *Toolbox) add(given tool.Tool, source string) error {
	if isNil(given) {
		return errors.New("a tool is nil")
	}
	def, err := given.Define()
	if err == nil {
		def, err = def.Define() // A Tool that is not a Func has not been checked yet.
	}
	if err != nil {
		return err
	}
	if other := find(b.local, def.Name); other != nil {
		return fmt.Errorf("tool %q: a %s tool has that name already; rename it", def.Name, other.source)
	}
	s, err := compileOnce(def.Schema)
	if err != nil {
		return fmt.Errorf("tool %q: its schema %w", def.Name, err)
	}
	t := &knownTool{
		name: def.Name, configName: def.Name, source: source, description: def.Description, schema: s,
		base: config.Policy{
			Approval: cmp.Or(string(def.Approval), ApprovalByArguments),
			Replay:   string(cmp.Or(def.Replay, tool.ReplayNever)),
		},
		needsApproval: def.NeedsApproval, timeout: cmp.Or(def.Timeout, defaultTimeout), background: def.Background,
		run: func(ctx context.Context, call tool.Call, args json.RawMessage) (mcp.Result, error) {
			result, err := def.Run(ctx, call, args)
			return mcp.Result{Result: result}, err
		},
	}
	if def.Check != nil {
		t.base.Replay = string(conversation.ReplayCheck)
		t.check = func(ctx context.Context, call tool.Call, args json.RawMessage) (mcp.Result, error) {
			result, done, err := def.Check(ctx, call, args)
			if err == nil && !done {
				err = errNotDone
			}
			return mcp.Result{Result: result}, err
		}
	}
	b.local = append(b.local, t)
	return nil
}
