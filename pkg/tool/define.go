package tool

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
)

// Define implements [Tool]. It checks the fields, and infers the schema.
func (f Func[A]) Define() (Definition, error) {
	schema, err := f.schema()
	if err := errors.Join(f.check(), err); err != nil {
		return Definition{}, fmt.Errorf("tool %q: %w", f.Name, err)
	}
	d := Definition{
		Name: f.Name, Description: f.Description, Approval: f.Approval,
		Replay: f.Replay, Timeout: f.Timeout, Schema: schema,
		Background: f.Background,
		Run: func(ctx context.Context, call Call, raw json.RawMessage) (Result, error) {
			args, err := decode[A](raw)
			if err != nil {
				return Result{}, err
			}
			return f.Run(ctx, call, args)
		},
	}
	if f.NeedsApproval != nil {
		d.NeedsApproval = func(raw json.RawMessage) bool {
			args, err := decode[A](raw)
			return err == nil && f.NeedsApproval(args) // Bad arguments need no approval, since Run then only fails.
		}
	}
	if f.Check != nil {
		d.Check = func(ctx context.Context, call Call, raw json.RawMessage) (Result, bool, error) {
			args, err := decode[A](raw)
			if err != nil {
				return Result{}, false, err
			}
			return f.Check(ctx, call, args)
		}
	}
	return d, nil
}

func decode[A any](raw json.RawMessage) (args A, err error) {
	if err := json.Unmarshal(raw, &args); err != nil {
		return args, fmt.Errorf("the arguments do not fit: %w", err)
	}
	return args, nil
}

func (f Func[A]) check() error {
	const nameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	var errs []error
	need := func(ok bool, fix string) {
		if !ok {
			errs = append(errs, errors.New(fix))
		}
	}
	need(f.Name != "" && len(f.Name) <= 64 && strings.Trim(f.Name, nameCharacters) == "",
		"give it a Name of 1 to 64 letters, digits, _ and -")
	need(strings.TrimSpace(f.Description) != "", "give it a Description, which is how the model knows when to use it")
	need(f.Run != nil, "give it a Run function")
	if f.NeedsApproval == nil {
		need(f.Approval == ApprovalAlways || f.Approval == ApprovalNever,
			"set Approval to tool.ApprovalNever or tool.ApprovalAlways, or set NeedsApproval")
	} else {
		need(f.Approval == "", "set Approval or NeedsApproval, not both")
	}
	need(f.Replay == "" || f.Replay == ReplayNever || f.Replay == ReplaySafe,
		"set Replay to tool.ReplayNever or tool.ReplaySafe")
	need(f.Check == nil || f.Replay != ReplaySafe,
		"remove Check or ReplaySafe: a safe call is run again, and never checked")
	need(f.Background == 0 || f.Background >= time.Second,
		"its Background is under a second; write it with a unit, as in time.Hour")
	need(f.Timeout >= 0, "its Timeout is negative")
	need(f.Timeout <= 0 || f.Timeout.Milliseconds() > 0,
		"its Timeout is under a millisecond; write it with a unit, as in 30 * time.Second")
	return errors.Join(errs...)
}

func (f Func[A]) schema() (json.RawMessage, error) {
	if f.Schema != nil {
		return f.Schema, nil
	}
	if t := reflect.TypeFor[A](); t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("its arguments are %s; make them a struct (struct{} for none), or set Schema", t)
	}
	schema, err := jsonschema.For[A](nil)
	if err != nil {
		return nil, fmt.Errorf("infer its schema: %w", err)
	}
	return json.Marshal(schema)
}
