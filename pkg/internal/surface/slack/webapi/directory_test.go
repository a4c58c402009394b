package webapi_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baton-agent/baton/pkg/batontest"
	"github.com/baton-agent/baton/pkg/internal/surface"
	"github.com/baton-agent/baton/pkg/internal/surface/slack/webapi"
)

func TestUsers(t *testing.T) {
	r := newRig(t, batontest.SlackOptions{})
	const team = batontest.SlackTeam
	for given, want := range map[*batontest.SlackUser]webapi.User{
		{ID: "U1", Name: "Zoë", TimeZone: "Europe/Oslo"}: {ID: "U1", Team: team, Name: "Zoë", TimeZone: "Europe/Oslo"},
		{ID: "U2", Guest: true}:                          {ID: "U2", Team: team, Name: "u2", TimeZone: "UTC", Guest: true},
		{ID: "W3", Outsider: true}: {ID: "W3", Team: "T0OUTSIDE", Name: "w3", TimeZone: "UTC",
			Outsider: true},
		{ID: "U4", Bot: true, Deactivated: true}: {ID: "U4", Team: team, Name: "u4", TimeZone: "UTC", Bot: true,
			Deactivated: true},
	} {
		r.failed(second(r.User(r.ctx, given.ID)), surface.Error{Reason: "user_not_found"})
		r.slack.SetUser(*given)
		want.Workspaces = []string{want.Team}
		got, err := r.User(r.ctx, given.ID)
		want.Until = got.Until
		r.same(given.ID, []any{got, err}, []any{want, nil})
	}
}

func TestChannels(t *testing.T) {
	r := newRig(t, batontest.SlackOptions{})
	for want, given := range map[*webapi.Channel]batontest.SlackChannel{
		{ID: "C2", Name: "ops", Shared: true, Archived: true}: {ID: "C2", Name: "ops", Shared: true, Archived: true},
		{ID: "C3", Name: "c3", Private: true}:                 {ID: "C3", Private: true},
		{ID: "C4", Name: "c4", Private: true, GroupDM: true}:  {ID: "C4", GroupDM: true},
		{ID: "D1", Private: true, DM: true}:                   {ID: "D1"},
	} {
		r.slack.SetChannel(given)
		want.Workspaces.Known = []string{}
		if !want.DM {
			want.Workspaces.Known = []string{batontest.SlackTeam}
		}
		got, err := r.Channel(r.ctx, given.ID)
		want.Until = got.Until
		r.same(given.ID, []any{got, err}, []any{*want, nil})
	}
}

func TestAChangeIsSeenOnceTheCacheLapses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, batontest.SlackOptions{})
		lookUp := func() []bool {
			channel, err := r.Channel(r.ctx, "C1")
			r.ok(err)
			user, err := r.User(r.ctx, "UANN")
			r.ok(err)
			return []bool{channel.Shared, user.Deactivated}
		}
		lookUp()
		r.slack.SetChannel(batontest.SlackChannel{ID: "C1", Shared: true})
		r.slack.SetUser(batontest.SlackUser{ID: "UANN", Deactivated: true})
		r.same("at once", lookUp(), []bool{false, false})
		time.Sleep(time.Minute)
		r.same("after a minute", lookUp(), []bool{true, false})
		time.Sleep(4 * time.Minute)
		r.same("after five", lookUp(), []bool{true, true})
		r.same("calls to learn who we are", r.calls("auth.test"), 1)
	})
}

func TestMembersAreAllOrNone(t *testing.T) {
	r := newRig(t, batontest.SlackOptions{})
	var people []string
	for i := range webapi.MaxMembers {
		people = append(people, fmt.Sprint("U", i))
	}
	r.slack.SetChannel(batontest.SlackChannel{ID: "C1", Members: people[1:]})
	got, err := r.Members(r.ctx, "C1")
	r.same("members", []any{got, err}, []any{append(people[1:], batontest.SlackBotUser), nil})
	r.fail("conversations.members", batontest.SlackFault{}, batontest.SlackFault{Error: "service_unavailable"})
	got, err = r.Members(r.ctx, "C1")
	r.same("when a page fails", []any{len(got), surface.Reason(err)}, []any{0, "service_unavailable"})
	r.slack.SetChannel(batontest.SlackChannel{ID: "C1", Members: people})
	r.failed(second(r.Members(r.ctx, "C1")), surface.Error{Reason: surface.ReasonTooLarge})
}
