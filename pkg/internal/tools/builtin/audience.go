package builtin

import (
	"context"
	"errors"
	"slices"

	"github.com/baton-agent/baton/pkg/internal/surface"
	"github.com/baton-agent/baton/pkg/internal/surface/slack/webapi"
)

const (
	// Up to fewPeople are looked up one by one. More are first sought in the directory, since admission needs the
	// allowance for single look-ups too. maxUnlisted bounds those whom the directory lacks.
	fewPeople   = 10
	maxUnlisted = 50
)

// errHidden is the same whether or not the place exists.
var errHidden = errors.New("that place cannot be read from here: " +
	"not everyone in this conversation is known to be allowed to see it, or I am not in it")

// fetchVisible fetches messages of the target channel, if everyone who can read the channel from may read them.
func (k *Kit) fetchVisible(ctx context.Context, from, target string, fetch func() (webapi.Excerpt, error)) (webapi.Excerpt, error) {
	if from == target {
		return fetch()
	}
	ctx = surface.Fresh(ctx) // A channel may have been made private, or a person a guest, a moment ago.
	there, err := k.Slack.Channel(ctx, target)
	if err != nil {
		return webapi.Excerpt{}, hide(err)
	}
	if visible, err := k.visible(ctx, from, there); !visible {
		return webapi.Excerpt{}, hide(err)
	}
	excerpt, err := fetch()
	if err != nil || there.Private {
		return excerpt, err
	}
	// The check can take many seconds, in which the channel may have been made private, and a secret said there.
	if now, err := k.Slack.Channel(ctx, target); err != nil || now.Private {
		return webapi.Excerpt{}, hide(err)
	}
	return excerpt, nil
}

// hide keeps only a failure that may pass, since any other would tell whether the place exists.
func hide(err error) error {
	if failure, ok := errors.AsType[*surface.Error](err); ok && failure.Retry {
		return err
	}
	return errHidden
}

// visible reports whether everyone who can read one channel may read another. It is false with any error.
func (k *Kit) visible(ctx context.Context, from string, there webapi.Channel) (bool, error) {
	here, errHere := k.Slack.Channel(ctx, from)
	self, errSelf := k.Slack.Self(ctx)
	if err := errors.Join(errHere, errSelf); err != nil {
		return false, err
	}
	barred := k.Config.Slack.Bars(there.ID, "", there.DM) != ""
	// Anyone in its workspaces may join a public channel later, and read what was said in it.
	openToMore := !here.Private && (there.Private || !there.Workspaces.Covers(self, here.Workspaces))
	// Another organisation can add people to a shared one.
	if barred || openToMore || here.Shared {
		return false, nil
	}
	audience, errAudience := k.Slack.Members(ctx, from)
	members, errMembers := k.Slack.Members(ctx, there.ID)
	if err := errors.Join(errAudience, errMembers); err != nil {
		return false, err
	}
	others := slices.DeleteFunc(audience, func(id string) bool { return id == self.User || slices.Contains(members, id) })
	if there.Private {
		return len(others) == 0, nil
	}
	return k.everyone(ctx, others, func(u webapi.User) bool { return there.Workspaces.MayJoin(self, u) })
}

// everyone reports whether all these people are known to pass a test.
func (k *Kit) everyone(ctx context.Context, people []string, passes func(webapi.User) bool) (bool, error) {
	unlisted := people
	if len(people) > fewPeople {
		directory, err := k.Slack.Directory(ctx)
		if err != nil {
			return false, err
		}
		unlisted = nil
		for _, id := range people {
			u, listed := directory[id]
			if !listed {
				unlisted = append(unlisted, id)
			} else if !passes(u) {
				return false, nil
			}
		}
	}
	if len(unlisted) > maxUnlisted {
		return false, nil
	}
	for _, id := range unlisted {
		if u, err := k.Slack.User(ctx, id); err != nil || !passes(u) {
			return false, err
		}
	}
	return true, nil
}
