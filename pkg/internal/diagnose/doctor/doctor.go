// Package doctor checks a deployed stack from the outside, with an operator's credentials. It changes nothing. What can
// be seen only from inside the worker is in package inspect.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/smithy-go"

	"github.com/baton-agent/baton/pkg/internal/diagnose/inspect"
)

// limit covers the 45 seconds that the worker may take to answer, and a cold start.
const limit = time.Minute

// Stack is what is checked.
type Stack struct {
	AWS          aws.Config
	Name, Status string
	// Parameters are the template's.
	Parameters map[string]string

	IngressURL, Table, Bucket, Queue, DeadLetters, Worker, HeartbeatLogs string
	// SigningSecret returns "" if none is set.
	SigningSecret func(context.Context) (string, error)
	// APIURL is empty if the stack has no HTTP API. APIKeys returns its stored keys, by name.
	APIURL  string
	APIKeys func(context.Context) (map[string]string, error)
}

// Examine runs every check.
func (s Stack) Examine(ctx context.Context) []inspect.Finding {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return inspect.Gather(ctx, one(s.checkStatus), s.checkWorker, one(s.checkIngress), s.checkAPI, one(s.checkTable), one(s.checkBucket),
		one(s.checkQueue), one(s.checkDeadLetters), one(s.checkHeartbeat), one(s.checkConcurrency))
}

func one(check func(context.Context) inspect.Finding) inspect.Check {
	return func(ctx context.Context) []inspect.Finding { return []inspect.Finding{check(ctx)} }
}

func (s Stack) checkStatus(context.Context) inspect.Finding {
	switch {
	case s.Status == "CREATE_COMPLETE" || s.Status == "UPDATE_COMPLETE":
		return inspect.Pass("stack", "%s in %s is %s", s.Name, s.AWS.Region, s.Status)
	case strings.HasSuffix(s.Status, "_IN_PROGRESS"):
		return inspect.Warn("stack", s.Name+" is "+s.Status, "Let it finish, then check again.")
	}
	return inspect.Warn("stack", s.Name+" is "+s.Status,
		"Find the first failure in the stack's events, fix it, and run `make deploy`.")
}

// unchecked reports an AWS call that failed. A denied call is only a warning, since it says nothing about the stack.
func unchecked(check, action string, err error) inspect.Finding {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		code := api.ErrorCode()
		gone := strings.Contains(code, "NotFound") ||
			strings.Contains(code, "NonExistent") || strings.Contains(code, "DoesNotExist")
		switch {
		case strings.HasPrefix(code, "AccessDenied") || code == "Forbidden":
			return inspect.Warn(check, "not checked, since you may not call "+action,
				fmt.Sprintf("Use credentials that allow %s.", action))
		case gone:
			return inspect.Fail(check, "it is gone: "+code,
				"It was deleted outside CloudFormation. Run drift detection on the stack, and restore it.")
		}
	}
	return inspect.Fail(check, err.Error(), "Check your network and AWS's health page, then try again.")
}
