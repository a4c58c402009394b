// Package toolbox puts built-in, Go and MCP tools behind one policy. It says what the model is offered, whether a call
// may run, and how the call ended.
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
	// HTTPClient lends its transport to the MCP servers.
	HTTPClient *http.Client
	Now        func() time.Time
	Natives    []Native
	// InGroup reports whether a user is in a Slack user group.
	InGroup func(ctx context.Context, group, user string) (bool, error)
	// GroupMembers lists a Slack user group, to find the approvers whom two policies share.
	GroupMembers func(ctx context.Context, group string) ([]string, error)
	// PublicURL is ingress's, for callbacks.
	PublicURL string
	// Accounts has people's own tokens, for the servers that they sign in to.
	Accounts *signin.Accounts
}

// Toolbox holds what all slices share. It never changes, so it is safe for concurrent use.
type Toolbox struct {
	opts Options
	// local has the built-in and Go tools by name, under their own policies.
	local []*entry
}

// New checks the Go tools' definitions. It does no I/O.
func New(opts Options) (*Toolbox, error) {
	if opts.Config == nil {
		opts.Config = config.Default()
	}
	if opts.Now == nil {
		opts.Now = time.Now
	}
	opts.Secrets, opts.Log = cmp.Or(opts.Secrets, secrets.Fixed(nil)), cmp.Or(opts.Log, slog.New(slog.DiscardHandler))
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

func (b *Toolbox) add(t tool.Tool, source string) error {
	if v := reflect.ValueOf(t); t == nil || v.Kind() == reflect.Pointer && v.IsNil() {
		return errors.New("a tool is nil")
	}
	def, err := t.Define()
	if err == nil {
		def, err = def.Define() // A Tool that is no Func has not been checked yet.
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
	e := &entry{
		name: def.Name, ownName: def.Name, source: source, description: def.Description, schema: s,
		base:          config.Policy{Approval: cmp.Or(string(def.Approval), ApprovalByArguments), Replay: string(cmp.Or(def.Replay, tool.ReplayNever))},
		needsApproval: def.NeedsApproval, timeout: cmp.Or(def.Timeout, defaultTimeout), background: def.Background,
		run: func(ctx context.Context, call tool.Call, args json.RawMessage) (mcp.Result, error) {
			result, err := def.Run(ctx, call, args)
			return mcp.Result{Result: result}, err
		},
	}
	if def.Check != nil {
		e.base.Replay = string(conversation.ReplayCheck)
		e.check = func(ctx context.Context, call tool.Call, args json.RawMessage) (mcp.Result, error) {
			result, done, err := def.Check(ctx, call, args)
			if err == nil && !done {
				err = errNotDone
			}
			return mcp.Result{Result: result}, err
		}
	}
	b.local = append(b.local, e)
	return nil
}
