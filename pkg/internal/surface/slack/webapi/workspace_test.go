package webapi

import (
	"encoding/json"
	"testing"

	"github.com/slack-go/slack"
)

// Slack does not promise to list a channel's workspaces, so these descriptions say less than the stand-in's.
func TestAChannelWhoseWorkspacesAreNotListed(t *testing.T) {
	self := Self{Team: "T1", Enterprise: "E1"}
	parse := func(text string) Workspaces {
		var info slack.Channel
		if err := json.Unmarshal([]byte(text), &info); err != nil {
			t.Fatal(err)
		}
		return channelWorkspaces(&info)
	}
	plain := parse(`{}`)
	vague := parse(`{"is_org_shared": true, "shared_team_ids": ["E1"], "context_team_id": "T1"}`)
	internal := parse(`{"is_org_shared": true, "shared_team_ids": ["E1"], "internal_team_ids": ["T1", "T2"]}`)
	ours, theirs := User{Workspaces: []string{"T1"}}, User{Workspaces: []string{"T2"}}
	for what, c := range map[string]struct{ got, want bool }{
		"a plain channel is in the bot's workspace": {plain.MayJoin(self, ours), true},
		"and in no other":                        {plain.MayJoin(self, theirs), false},
		"a vague one covers the bot's workspace": {vague.Covers(self, plain), true},
		"and may not have any other":             {vague.MayJoin(self, theirs), false},
		"two vague ones may differ":              {vague.Covers(self, vague), false},
		"internal_team_ids count":                {internal.MayJoin(self, theirs), true},
	} {
		if c.got != c.want {
			t.Errorf("%s: got %t", what, c.got)
		}
	}
}
