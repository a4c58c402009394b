// Package infra builds the Slack manifest into the baton command, which then works from any folder.
package infra

import _ "embed" // For the directive below.

// SlackManifest is slack-manifest.yaml.
//
//go:embed slack-manifest.yaml
var SlackManifest string
