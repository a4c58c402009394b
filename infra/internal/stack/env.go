package stack

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/baton-agent/baton/pkg/ops"
)

//nolint:gosec // Names, not credentials.
const (
	slackAPIURL        = "SLACK_API_URL"
	slackToken         = "SLACK_BOT_TOKEN"
	slackSigningSecret = "SLACK_SIGNING_SECRET"
	wakeKey            = "BATON_WAKE_KEY"
	previousWakeKey    = "BATON_WAKE_KEY_PREVIOUS"
	tokenKey           = "BATON_TOKEN_KEY"
	publicURL          = "BATON_PUBLIC_URL"
)

// What a function gets from our environment. It gets no AWS variable, so it cannot reach a real account.
var (
	passedToAll = []string{
		"BATON_LEASE", "PATH", "TMPDIR", "SSL_CERT_FILE", "SSL_CERT_DIR",
		"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy",
	}
	passedTo = map[string][]string{
		Ingress: {slackSigningSecret, previousWakeKey},
		Worker: {
			slackToken, slackAPIURL, "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "OPENAI_API_KEY", "OPENAI_BASE_URL",
			"BATON_RETENTION_DAYS", previousWakeKey,
		},
	}
)

// environment is what the functions are told.
type environment struct {
	getenv func(string) string
	// standIn holds the Slack settings, while the stand-in is in use.
	standIn map[string]string
	// secrets are the names that the config and the Go tools use.
	secrets, apiSecrets []string
	shared              []string
	// config is the config's path.
	config, wakeKey, tokenKey string
}

// of returns one function's variables. The shared ones come last, so that no secret's name can replace them.
func (e *environment) of(function string) []string {
	names := slices.Concat(passedToAll, passedTo[function])
	if function == Worker {
		names = append(names, e.secrets...)
	}
	if function == API {
		names = append(names, e.apiSecrets...)
	}
	var env []string
	for _, name := range names {
		if value := cmp.Or(e.standIn[name], e.getenv(name)); value != "" {
			env = append(env, name+"="+value)
		}
	}
	if function == Worker {
		env = append(env, tokenKey+"="+e.tokenKey)
	}
	return append(env, e.shared...)
}

func (s *Stack) readSettings(data folder) (*environment, error) {
	path := s.opts.Config
	if path == "" {
		const file = "stock-agent.yaml"
		if err := data.write(file, s.opts.ConfigText); err != nil {
			return nil, err
		}
		path = data.path(file)
	}
	config, err := ops.CheckConfig(path)
	if err != nil {
		return nil, err
	}
	if path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	for _, warning := range config.Warnings {
		s.opts.Notice(warning)
	}
	for _, secret := range slices.Concat(config.Secrets, config.APISecrets) {
		if s.opts.Getenv(secret) == "" {
			s.opts.Notice(fmt.Sprintf("the config needs %s, which is not set; whatever uses it will not work", secret))
		}
	}
	sealing, err := data.key("token-key")
	if err != nil {
		return nil, err
	}
	key, err := data.key("wake-key")
	key = cmp.Or(s.opts.Getenv(wakeKey), key)
	return &environment{
		getenv: s.opts.Getenv, secrets: slices.Concat(config.Secrets, s.opts.Secrets), apiSecrets: config.APISecrets,
		config: path, wakeKey: key, tokenKey: cmp.Or(s.opts.Getenv(tokenKey), sealing),
		shared: []string{
			"BATON_CONFIG=" + path, "BATON_STACK=local", wakeKey + "=" + key,
			publicURL + "=" + cmp.Or(s.opts.Getenv(publicURL), s.URL),
		},
	}, err
}
