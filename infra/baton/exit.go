package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/baton-agent/baton/infra/internal/stack"
	"github.com/baton-agent/baton/pkg/ops"
)

// These are the exit codes. Scripts rely on them.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitNotFound    = 3
	exitRefused     = 4
	exitUnconfirmed = 5
	exitUnanswered  = 6
	exitInterrupted = 130
)

const exitHelp = `Exit codes: 0 done, 1 failed, 2 wrong arguments, 3 not found, 4 refused or nothing to do,
5 stored but not yet confirmed by a worker, 6 the request was not answered, 130 interrupted.`

// exitError is an error with an exit code of its own.
type exitError struct {
	error
	code int
}

func (e exitError) Unwrap() error { return e.error }

// execute runs the command line. Whatever fails before a command begins is a mistake in that line.
func execute(ctx context.Context, root *cobra.Command) error {
	began := false
	var watch func(*cobra.Command)
	watch = func(c *cobra.Command) {
		if run := c.RunE; run != nil {
			c.RunE = func(cmd *cobra.Command, args []string) error {
				began = true
				return run(cmd, args)
			}
		}
		for _, sub := range c.Commands() {
			watch(sub)
		}
	}
	watch(root)
	err := root.ExecuteContext(ctx)
	if err != nil && !began {
		return exitError{err, exitUsage}
	}
	return err
}

func exitCode(err error) int {
	if e, ok := errors.AsType[exitError](err); ok {
		return e.code
	}
	for kind, code := range map[error]int{
		ops.ErrInvalid: exitUsage, stack.ErrOption: exitUsage, ops.ErrNotFound: exitNotFound,
		ops.ErrRefused: exitRefused, ops.ErrStalled: exitUnconfirmed,
	} {
		if errors.Is(err, kind) {
			return code
		}
	}
	return exitFailed
}
