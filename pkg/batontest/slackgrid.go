package batontest

import "slices"

// SlackEnterprise is the organisation that [Slack.JoinGrid] puts the workspace in.
const SlackEnterprise = "E0BATON"

// JoinGrid makes the workspace one of an Enterprise Grid organisation's. The Workspaces of people and channels then say
// where each belongs. The app stays installed in [SlackTeam] alone.
func (s *Slack) JoinGrid() {
	defer s.change()()
	s.state.Grid = true
}

// enterprise is the value of enterprise_id, which is null outside a Grid.
func (s *Slack) enterprise() any {
	if s.state.Grid {
		return SlackEnterprise
	}
	return nil
}

func orOwnWorkspace(workspaces []string) []string {
	if len(workspaces) == 0 {
		return []string{SlackTeam}
	}
	return workspaces
}

// inOwnWorkspace reports whether the workspace's directory lists a user. It has nobody of the Grid's other workspaces.
func (u SlackUser) inOwnWorkspace() bool {
	return !u.Outsider && slices.Contains(orOwnWorkspace(u.Workspaces), SlackTeam)
}

// wireUser is a user as the API carries them. On a Grid, team_id names only one of their workspaces.
func (s *Slack) wireUser(u SlackUser) slackObject {
	o := u.wire()
	if s.state.Grid && !u.Outsider {
		o["enterprise_user"] = slackObject{
			"id": u.ID, "enterprise_id": SlackEnterprise, "teams": orOwnWorkspace(u.Workspaces),
		}
	}
	return o
}

func (c *slackChannel) spansWorkspaces() bool { return c.OrgWide || len(c.Workspaces) > 1 }

// addWorkspaces adds to a channel's description where it belongs. A channel that spans workspaces is shared, but not
// externally, and one for the whole organisation does not list them.
func (c *slackChannel) addWorkspaces(info slackObject) {
	workspaces := orOwnWorkspace(c.Workspaces)
	info["is_shared"] = c.Shared || c.spansWorkspaces()
	info["is_org_shared"] = c.spansWorkspaces()
	info["is_global_shared"] = c.OrgWide
	info["context_team_id"] = workspaces[0]
	if !c.OrgWide {
		info["shared_team_ids"] = workspaces
	}
}
