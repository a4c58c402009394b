package webapi

import (
	"context"
	"slices"
	"time"
)

// groupLife is short, since a group says who may approve.
const groupLife = time.Minute

// InGroup reports whether a user is in a user group.
func (c *Client) InGroup(ctx context.Context, group, user string) (bool, error) {
	members, err := c.GroupMembers(ctx, group)
	return slices.Contains(members, user), err
}

// GroupMembers lists a user group. The list is kept for a minute.
func (c *Client) GroupMembers(ctx context.Context, group string) ([]string, error) {
	members, err := c.groups.lookUp(ctx, group, groupLife, func() (members []string, err error) {
		err = c.call(ctx, request{method: "usergroups.users.list"}, func(ctx context.Context, api caller) (err error) {
			members, err = api.GetUserGroupMembersContext(ctx, group)
			return err
		})
		return members, err
	})
	return slices.Clone(members), err
}
