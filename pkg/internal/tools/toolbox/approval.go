package toolbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/wait"
	"github.com/baton-agent/baton/pkg/internal/surface/slack/render"
)

// These errors are shown to the model after the words "it was not run, because".
var (
	errNoApprover     = errors.New("it needs approval, and the policies that hold for it have no approver in common")
	errUnlistedGroups = errors.New("it needs approval, and the members of its approvers' groups could not be listed just now")
)

// approval returns the approval that a call needs, or nil. For a sub-agent's call, that one approval has to satisfy
// the policy of every agent above it as well.
func (s *Session) approval(
	ctx context.Context, t *knownTool, actor conversation.Actor, args json.RawMessage,
) (*wait.Wait, error) {
	policies, _ := s.policies(t, actor)
	asking := slices.DeleteFunc(policies, func(p policy) bool { return !t.needsApprovalUnder(p, args) })
	if len(asking) == 0 {
		return nil, nil
	}
	all := policy{AlwaysAllow: true}
	for _, p := range asking {
		all.approvers = append(all.approvers, p.approvers...)
		all.NotSelf = all.NotSelf || p.NotSelf
		all.AlwaysAllow = all.AlwaysAllow && p.AlwaysAllow
		all.Expires = shorter(all.Expires, p.Expires)
	}
	approvers, err := s.commonApprovers(ctx, all.approvers)
	if err != nil {
		return nil, err
	}
	return &wait.Wait{
		Detail: &wait.Approval{OfferAlways: all.AlwaysAllow}, Approvers: approvers, NotSelf: all.NotSelf,
		Timeout: cmp.Or(all.Expires, config.DefaultExpiry),
	}, nil
}

func (t *knownTool) needsApprovalUnder(p policy, args json.RawMessage) bool {
	switch p.Approval {
	case config.Never:
		return false
	case ApprovalByArguments:
		return t.needsApproval(args)
	}
	return true
}

// applyPolicy sets the timeout of a wait that a built-in tool opens. For a plan, it also sets who approves the gates.
func (s *Session) applyPolicy(ctx context.Context, t *knownTool, w *wait.Wait) (err error) {
	w.Timeout = cmp.Or(w.Timeout, t.Expires, config.DefaultExpiry)
	if w.Kind() == wait.KindPlan {
		w.NotSelf = t.NotSelf
		w.Approvers, err = s.commonApprovers(ctx, t.approvers)
	}
	return err
}

// commonApprovers returns those who are in every list, or nil if there is no list. If the lists share nobody it fails,
// because a wait with no approvers would let the requester approve.
func (s *Session) commonApprovers(ctx context.Context, lists [][]config.Approver) ([]string, error) {
	if len(lists) == 0 {
		return nil, nil
	}
	common := config.Strings(lists[0])
	for _, list := range lists[1:] {
		var err error
		if common, err = s.inBoth(ctx, common, config.Strings(list)); err != nil {
			return nil, err
		}
	}
	if len(common) == 0 {
		return nil, errNoApprover
	}
	return common, nil
}

// inBoth returns the approvers whom two lists share. A list that lies within the other is kept as it is written, so
// that the card names a group and not each of its members.
func (s *Session) inBoth(ctx context.Context, a, b []string) ([]string, error) {
	switch {
	case within(a, b):
		return a, nil
	case within(b, a):
		return b, nil
	}
	peopleA, errA := s.people(ctx, a)
	peopleB, errB := s.people(ctx, b)
	switch {
	case errA != nil || errB != nil:
		return nil, errUnlistedGroups
	case len(peopleA) == 0 || len(peopleB) == 0:
		return nil, nil
	case within(peopleA, peopleB):
		return a, nil
	case within(peopleB, peopleA):
		return b, nil
	}
	return slices.DeleteFunc(peopleA, func(id string) bool { return !slices.Contains(peopleB, id) }), nil
}

// people replaces each group in a list with its members.
func (s *Session) people(ctx context.Context, approvers []string) ([]string, error) {
	var people []string
	for _, id := range approvers {
		if !render.IsGroup(id) {
			people = append(people, id)
			continue
		}
		if s.opts.GroupMembers == nil {
			return nil, errUnlistedGroups
		}
		members, err := s.opts.GroupMembers(ctx, id)
		if err != nil {
			s.log.Warn("could not list a group of approvers", "group", id, "error", s.errorText(err))
			return nil, err
		}
		people = append(people, members...)
	}
	slices.Sort(people)
	return slices.Compact(people), nil
}

func within(some, all []string) bool {
	return !slices.ContainsFunc(some, func(id string) bool { return !slices.Contains(all, id) })
}
