package batontest

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const slackMaxPage = 1000

func (s *Slack) authTest(url.Values) (slackObject, error) {
	answer := slackObject{
		"url": "https://stand-in.slack.com/", "team": "Stand-in", "team_id": SlackTeam,
		"user": "baton", "user_id": SlackBotUser, "bot_id": SlackBotID,
	}
	if s.state.Grid {
		answer["enterprise_id"] = SlackEnterprise
	}
	return answer, nil
}

func (s *Slack) userInfo(p url.Values) (slackObject, error) {
	u, ok := s.state.Users[p.Get("user")]
	if !ok {
		return nil, slackError("user_not_found")
	}
	return slackObject{"user": s.wireUser(u)}, nil
}

func (u SlackUser) wire() slackObject {
	name := cmp.Or(u.Name, strings.ToLower(u.ID))
	// Someone who shares a channel with the bot is not marked is_stranger: only the team gives an outsider away.
	return slackObject{
		"id": u.ID, "team_id": u.team(), "name": strings.ToLower(u.ID),
		"real_name": name, "tz": cmp.Or(u.TimeZone, "UTC"),
		"deleted": u.Deactivated, "is_bot": u.Bot, "is_restricted": u.Guest,
		"profile": slackObject{"real_name": name, "display_name": ""},
	}
}

// listUsers has the workspace's own people, guests and the deactivated among them.
func (s *Slack) listUsers(p url.Values) (slackObject, error) {
	ids := slices.DeleteFunc(slices.Sorted(maps.Keys(s.state.Users)), func(id string) bool {
		return !s.state.Users[id].inOwnWorkspace()
	})
	ids, answer, err := slackPage(s, p, ids, func(id string) string { return id })
	if err != nil {
		return nil, err
	}
	members := make([]slackObject, len(ids))
	for i, id := range ids {
		members[i] = s.wireUser(s.state.Users[id])
	}
	answer["members"] = members
	return answer, nil
}

func (s *Slack) groupMembers(p url.Values) (slackObject, error) {
	var members []string
	for id, u := range s.state.Users {
		if slices.Contains(u.Groups, p.Get("usergroup")) {
			members = append(members, id)
		}
	}
	slices.Sort(members)
	if members == nil {
		return nil, slackError("no_such_subteam")
	}
	return slackObject{"users": members}, nil
}

// scoped checks the scope that opens a channel of that kind for "read" or "history".
func (s *Slack) scoped(open func(string) (*slackChannel, error), p url.Values, access string) (*slackChannel, error) {
	c, err := open(p.Get("channel"))
	if err != nil {
		return nil, err
	}
	if _, prefix := c.kind(); !s.granted(prefix + ":" + access) {
		return nil, slackError("missing_scope")
	}
	return c, nil
}

func (s *Slack) channelInfo(p url.Values) (slackObject, error) {
	c, err := s.scoped(s.visible, p, "read")
	if err != nil {
		return nil, err
	}
	info := slackObject{
		"id": c.ID, "is_im": c.dm(), "is_archived": c.Archived, "is_shared": c.Shared, "is_ext_shared": c.Shared,
	}
	if !c.dm() {
		info["name"] = c.Name
		info["is_private"] = !c.public()
		info["is_mpim"] = c.GroupDM
		info["is_member"] = !c.WithoutBot
		c.addWorkspaces(info)
	} else if len(c.Members) > 0 {
		info["user"] = c.Members[0]
	}
	return slackObject{"channel": info}, nil
}

func (s *Slack) channelMembers(p url.Values) (slackObject, error) {
	c, err := s.scoped(s.visible, p, "read")
	if err != nil {
		return nil, err
	}
	members := slices.Clone(c.Members)
	if !c.WithoutBot {
		members = append(members, SlackBotUser)
	}
	members, answer, err := slackPage(s, p, members, func(id string) string { return id })
	if err != nil {
		return nil, err
	}
	answer["members"] = members
	return answer, nil
}

// readReplies gives the root on every page, whatever the range, and then replies from the oldest on.
func (s *Slack) readReplies(p url.Values) (slackObject, error) {
	c, err := s.scoped(s.joined, p, "history")
	if err != nil {
		return nil, err
	}
	root := c.message(p.Get("ts"))
	if root == nil {
		return nil, slackError("thread_not_found")
	}
	return s.readMessages(c, p, []*slackMessage{root}, c.replies(root.TS))
}

// readHistory gives what stands at the top of a channel, from the newest on.
func (s *Slack) readHistory(p url.Values) (slackObject, error) {
	c, err := s.scoped(s.joined, p, "history")
	if err != nil {
		return nil, err
	}
	var top []*slackMessage
	for _, m := range slices.Backward(c.Messages) {
		if m.Only == "" && (m.Thread == "" || m.Subtype == "thread_broadcast") {
			top = append(top, m)
		}
	}
	return s.readMessages(c, p, nil, top)
}

func (s *Slack) readMessages(c *slackChannel, p url.Values, always, paged []*slackMessage) (slackObject, error) {
	for _, name := range []string{"oldest", "latest"} {
		if p.Get(name) == "" {
			continue
		}
		bound, ok := slackTime(p.Get(name))
		if !ok {
			return nil, slackError("invalid_ts_" + name)
		}
		paged = slices.DeleteFunc(paged, func(m *slackMessage) bool {
			at, _ := slackTime(m.TS)
			switch {
			case at.Equal(bound):
				return !slackFlag(p, "inclusive")
			case name == "oldest":
				return at.Before(bound)
			}
			return at.After(bound)
		})
	}
	paged, answer, err := slackPage(s, p, paged, func(m *slackMessage) string { return m.TS })
	if err != nil {
		return nil, err
	}
	messages := []slackObject{}
	for _, m := range append(always, paged...) {
		messages = append(messages, s.wire(c, m, slackFlag(p, "include_all_metadata")))
	}
	answer["messages"] = messages
	return answer, nil
}

// slackPage cuts out the page that a call asks for. A cursor names the page's first item.
func slackPage[T any](s *Slack, p url.Values, items []T, key func(T) string) ([]T, slackObject, error) {
	if cursor := p.Get("cursor"); cursor != "" {
		i := slices.IndexFunc(items, func(item T) bool { return "next:"+key(item) == cursor })
		if i < 0 {
			return nil, nil, slackError("invalid_cursor")
		}
		items = items[i:]
	}
	limit, err := strconv.Atoi(cmp.Or(p.Get("limit"), "100"))
	if err != nil || limit < 1 {
		return nil, nil, slackError("invalid_limit")
	}
	limit = min(limit, cmp.Or(max(s.opts.PageSize, 0), slackMaxPage))
	next := ""
	if len(items) > limit {
		next = "next:" + key(items[limit])
		items = items[:limit]
	}
	return items, slackObject{"has_more": next != "", "response_metadata": slackObject{"next_cursor": next}}, nil
}
