// Package slack is the Slack surface. It puts the packages below it behind the port:
//
//	events  reads what Slack sends, and turns it into mail
//	render  writes Slack's markup
//	webapi  calls Slack
package slack

import (
	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/surface"
	"github.com/baton-agent/baton/pkg/internal/surface/slack/render"
	"github.com/baton-agent/baton/pkg/internal/surface/slack/webapi"
)

// Surface implements [surface.Surface], and all of the port's optional interfaces.
type Surface struct {
	render.Slack
	api    *webapi.Client
	config *config.Slack
}

var _ interface {
	surface.Surface
	surface.Finder
	surface.Editor
	surface.Streamer
	surface.Indicator
	surface.ProgressLine
	surface.HomePage
	surface.Triggers
	surface.Membership
} = (*Surface)(nil)

// New returns the surface. It makes no call.
func New(api *webapi.Client, settings *config.Slack) *Surface {
	return &Surface{api: api, config: settings}
}

// Kind implements [surface.Surface].
func (*Surface) Kind() ident.Kind { return ident.Format1Surface }
