package webapi

import (
	"context"
	"strings"
	"unicode/utf8"

	"github.com/slack-go/slack"

	"github.com/baton-agent/baton/pkg/internal/surface"
	"github.com/baton-agent/baton/pkg/internal/text/markdown"
)

const (
	maxHomeBlocks = 100
	// homePart leaves room for what escaping usually adds to a section.
	homePart = 2500
)

// PublishHome replaces a user's App Home. Past Slack's 100 blocks, it says that the rest was left out.
func (c *Client) PublishHome(ctx context.Context, user string, sections []surface.Section) error {
	blocks := []slack.Block{}
	for _, section := range sections {
		for _, part := range markdown.Split(strings.ToValidUTF8(section.Text, "\uFFFD"), homePart) {
			// App Home has no Markdown block.
			if text := mrkdwn(part, []string{user}); text.Text != "" && utf8.RuneCountInString(text.Text) <= maxTextObject {
				blocks = append(blocks, slack.NewSectionBlock(text, nil, nil))
			} else {
				blocks = append(blocks, plainSections(part)...)
			}
		}
		blocks = append(blocks, actions(section.Buttons)...)
	}
	if len(blocks) > maxHomeBlocks {
		blocks = append(blocks[:maxHomeBlocks-1], slack.NewContextBlock("", plain("The rest does not fit on this page.")))
	}
	return c.call(ctx, request{method: "views.publish"}, func(ctx context.Context, api caller) error {
		_, err := api.PublishViewContext(ctx, slack.PublishViewContextRequest{
			UserID: user, View: slack.HomeTabViewRequest{Type: slack.VTHomeTab, Blocks: slack.Blocks{BlockSet: blocks}},
		})
		return err
	})
}
