package webapi

import (
	"slices"
	"strings"

	"github.com/slack-go/slack"
)

// Workspaces says where a channel belongs. On Enterprise Grid, a public one is open only to the people of those workspaces.
type Workspaces struct {
	// Known are those that certainly have it. It is empty if Slack named none.
	Known []string
	// Unlisted is set if it also spans others, which Slack did not name. All is set if it spans the whole organisation.
	Unlisted, All bool
}

func channelWorkspaces(info *slack.Channel) Workspaces {
	known := workspaceIDs(info.SharedTeamIDs, info.InternalTeamIDs, []string{info.ContextTeamID})
	return Workspaces{Known: known, Unlisted: info.IsOrgShared && len(known) < 2, All: info.IsGlobalShared}
}

func userWorkspaces(u *slack.User) []string {
	if u.Enterprise.EnterpriseID != "" {
		return workspaceIDs(u.Enterprise.Teams)
	}
	return workspaceIDs([]string{u.TeamID})
}

// workspaceIDs leaves out an organisation's id, which Slack puts in the same fields.
func workspaceIDs(lists ...[]string) []string {
	ids := slices.DeleteFunc(slices.Concat(lists...), func(id string) bool { return !strings.HasPrefix(id, "T") })
	slices.Sort(ids)
	return slices.Compact(ids)
}

// known takes a channel for which Slack named no workspace to be in the bot's own, or the bot could not see it.
func (w Workspaces) known(self Self) []string {
	if len(w.Known) == 0 {
		return []string{self.Team}
	}
	return w.Known
}

// MayJoin reports whether a person may open a public channel of these workspaces without being in it.
func (w Workspaces) MayJoin(self Self, u User) bool {
	switch {
	case u.Guest || u.Outsider:
		return false
	case self.Enterprise == "" || w.All:
		return true
	}
	return slices.ContainsFunc(w.known(self), func(id string) bool { return slices.Contains(u.Workspaces, id) })
}

// Covers reports whether everyone who may join a public channel of the other workspaces may join one of these.
func (w Workspaces) Covers(self Self, other Workspaces) bool {
	switch {
	case self.Enterprise == "" || w.All:
		return true
	case other.All || other.Unlisted:
		return false
	}
	return !slices.ContainsFunc(other.known(self), func(id string) bool { return !slices.Contains(w.known(self), id) })
}
