package main

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/baton-agent/baton/infra"
)

// manifestOrigin is what the manifest's URLs begin with until they are filled in.
const manifestOrigin = "https://baton.example.com"

func manifestCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "manifest [--stack NAME | --url URL | --socket-mode]",
		Short: "Print the Slack app's manifest",
		Long: "Print the Slack app's manifest. Without a flag it has no request URLs, and so no events: use that to create the app.\n" +
			"Once the stack has its signing secret, paste the manifest with --stack over it.",
		Args: cobra.NoArgs,
	}
	stack, asJSON := stackFlag(cmd), jsonFlag(cmd)
	origin := cmd.Flags().String("url", "",
		"the `URL` at which Slack reaches ingress, if not the stack's own: a tunnel, or your domain")
	socket := cmd.Flags().Bool("socket-mode", false, "for an app that \"baton dev --socket-mode\" serves")
	cmd.MarkFlagsMutuallyExclusive("stack", "url", "socket-mode")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Changed("stack") {
			client, err := openStack(cmd.Context(), *stack)
			if err != nil {
				return err
			}
			*origin = client.Stack().IngressURL
		} else if cmd.Flags().Changed("url") && !isPlainHTTPS(*origin) {
			return exitError{
				errors.New("--url must be https:// and a host, with at most a path, as in " + manifestOrigin),
				exitUsage,
			}
		}
		m, err := manifest(strings.TrimRight(*origin, "/"), *socket)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd, m)
		}
		out := yaml.NewEncoder(cmd.OutOrStdout())
		out.SetIndent(2)
		return errors.Join(out.Encode(m), out.Close())
	}
	return cmd
}

// isPlainHTTPS reports whether an address is https:// and a host, with at most a path.
func isPlainHTTPS(address string) bool {
	u, err := url.Parse(address)
	return err == nil && u.Scheme == "https" && u.Host != "" && u.User == nil && !strings.ContainsAny(address, "?# ")
}

// manifest fills the request URLs in or, with no origin, leaves out the settings that need one. Socket Mode
// needs none.
func manifest(origin string, socket bool) (map[string]any, error) {
	var m map[string]any
	if err := yaml.Unmarshal([]byte(infra.SlackManifest), &m); err != nil {
		return nil, fmt.Errorf("infra/slack-manifest.yaml: %w", err)
	}
	settings, _ := m["settings"].(map[string]any)
	for name, value := range settings {
		setting, _ := value.(map[string]any)
		address, has := setting["request_url"].(string)
		switch {
		case has && socket:
			delete(setting, "request_url")
			settings["socket_mode_enabled"] = true
		case has && origin == "":
			delete(settings, name)
		case has:
			setting["request_url"] = strings.Replace(address, manifestOrigin, origin, 1)
		}
	}
	return m, nil
}
