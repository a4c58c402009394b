// Package config reads agent.yaml, strictly. It imports no SDK, since every function links it.
//
// A key is one struct field. Its tags say the rest:
//
//	yaml      the key's name
//	default   its value when absent, as YAML
//	required  "true" if it may not be absent or blank
//	min, max  the bounds of a number or a duration
//	oneof     the words that it may be, in any case
//	single    "true" for a list that may be written as its one item
//	prose     "true" for text in which people write #channel
//
// A rule that spans keys goes in check.go.
package config

import (
	"maps"
	"slices"
	"strings"
	"time"
)

// DefaultAgent is the agent that every config has.
const DefaultAgent = "default"

// Config is the whole file, with defaults filled in.
type Config struct {
	// Dir is the folder that the file is in. It is empty unless the config came from [Load].
	Dir         string
	Agents      map[string]*Agent    `yaml:"agents"`
	Models      map[string]*Model    `yaml:"models"`
	Providers   map[string]*Provider `yaml:"providers"`
	DailyLimits DailyLimits          `yaml:"daily_limits"`
	Slack       Slack                `yaml:"slack"`
	Schedules   map[string]*Schedule `yaml:"schedules"`
	Audit       Audit                `yaml:"audit"`
	APIKeys     []APIKey             `yaml:"api_keys"`
	API         API                  `yaml:"api"`

	// Tools holds policies for Go and built-in tools, which every agent keeps to.
	Tools Policies `yaml:"tools"`

	// Warnings has what is valid and probably a mistake.
	Warnings Problems
	// ToolNames has each name and glob that the file has for Go and built-in tools.
	ToolNames []ToolName
}

// Audit says how long audit records are kept.
type Audit struct {
	RetentionDays int `yaml:"retention_days" default:"365" min:"1" max:"36500"`
}

// Agent is a set of instructions, models and tools.
type Agent struct {
	Instructions string `yaml:"instructions" prose:"true"`
	// Description is for App Home, and for an agent that may start this one.
	Description string `yaml:"description" prose:"true"`
	// RenamedFrom lists its former names. It takes over their unfinished work, their schedules and their pauses.
	RenamedFrom []string `yaml:"renamed_from" single:"true"`
	// Children lists the other agents that it may start as sub-agents.
	Children []string `yaml:"children"`
	// Models lists the first choice and then the fallbacks.
	Models []string `yaml:"models" default:"[auto]"`
	Limits Limits   `yaml:"limits"`
	// SetsDollars is true if the file has limits.dollars, even at its default value.
	SetsDollars bool
	// Tools overrides the policies of Go and built-in tools.
	Tools Policies           `yaml:"tools"`
	MCP   map[string]*Server `yaml:"mcp"`

	// Allow and Deny choose among the Go and built-in tools.
	Allow []Glob `yaml:"allow" default:"['*']"`
	Deny  []Glob `yaml:"deny"`
}

// Limits end a runaway turn.
type Limits struct {
	Steps   int           `yaml:"steps" default:"500" min:"1"`
	Slices  int           `yaml:"slices" default:"100" min:"1"`
	Crashes int           `yaml:"crashes" default:"5" min:"1" max:"50"` // The queue gives up on a wake after 100.
	Time    time.Duration `yaml:"time" default:"6h" min:"1s"`
	// Repeats is how many rounds in a row may have the same calls with the same results.
	Repeats int `yaml:"repeats" default:"10" min:"2"`
	// Dollars caps the steps that have a price from any source, and Tokens those that have none in the config.
	Dollars         float64 `yaml:"dollars" default:"20" min:"0.0001"`
	Tokens          int     `yaml:"tokens" default:"5000000" min:"1"`
	ToolResultBytes int     `yaml:"tool_result_bytes" default:"100000" min:"1000" max:"16000000"`
	// FanOut and Depth cap sub-agents, and Wait is the deadline of one, or of a plan.
	FanOut int           `yaml:"fan_out" default:"5" min:"1" max:"20"`
	Depth  int           `yaml:"depth" default:"2" min:"0" max:"5"`
	Wait   time.Duration `yaml:"wait" default:"168h" min:"1s"`
	// Schedules caps those of one channel, and those of one person.
	Schedules int `yaml:"schedules" default:"20" min:"0" max:"200"`
}

// Server is an MCP server, reached over streamable HTTP.
type Server struct {
	URL     Template            `yaml:"url" required:"true"`
	Headers map[string]Template `yaml:"headers"`
	// Auth is "oauth" if each person signs in with their own account. The OAuth field then says how.
	Auth  string `yaml:"auth" default:"shared" oneof:"shared oauth"`
	OAuth OAuth  `yaml:"oauth"`
	// Allow, Deny and Tools use the server's own names for its tools, without the prefix that the model sees.
	Allow   []Glob        `yaml:"allow" default:"['*']"`
	Deny    []Glob        `yaml:"deny"`
	Tools   Policies      `yaml:"tools"`
	Timeout time.Duration `yaml:"timeout" default:"60s" min:"1ms"`
	// ConnectTimeout covers connecting and listing the tools. It is the longest that a slow server delays a step.
	ConnectTimeout time.Duration `yaml:"connect_timeout" default:"5s" min:"1ms" max:"1m"`
	// TrustHints lets a tool that the server calls read-only run without approval, and be repeated.
	TrustHints bool `yaml:"trust_hints"`
	Only       Only `yaml:"only"`
}

// The model names that have no provider.
const (
	AutoModel = "auto"
	DemoModel = "demo"
)

// Model is what Baton has to be told about a model.
type Model struct {
	// ContextWindow is zero in an entry that leaves it out. [Config.Model] then gives the listed one, or the default.
	ContextWindow   int  `yaml:"context_window" default:"200000" min:"1000"`
	MaxOutputTokens int  `yaml:"max_output_tokens" default:"16000" min:"1"`
	Cache           bool `yaml:"cache" default:"true"`
	// Price is nil if the config gives none.
	Price *Price `yaml:"price"`
}

// Price is in dollars for a million tokens. A cache price that the file leaves out is the input price.
type Price struct {
	Input      float64 `yaml:"input" required:"true" min:"0"`
	Output     float64 `yaml:"output" required:"true" min:"0"`
	CacheRead  float64 `yaml:"cache_read" min:"0"`
	CacheWrite float64 `yaml:"cache_write" min:"0"`
}

// The APIs that a provider may speak.
const (
	APIAnthropic       = "anthropic"
	APIBedrock         = "bedrock"
	APIResponses       = "responses"
	APIChatCompletions = "chat_completions"
)

// Provider is a service that runs models.
type Provider struct {
	API string `yaml:"api" oneof:"anthropic bedrock responses chat_completions"`
	// BaseURL is empty for the API's usual address.
	BaseURL string `yaml:"base_url"`
	// APIKey is empty for a provider that takes none.
	APIKey      Template            `yaml:"api_key"`
	Headers     map[string]Template `yaml:"headers"`
	IdleTimeout time.Duration       `yaml:"idle_timeout" default:"2m" min:"1ms"`
}

// stockProviders are in every config. The file may change any of their keys.
//
//nolint:gosec // Names, not credentials.
func stockProviders() map[string]Provider {
	return map[string]Provider{
		"anthropic": {API: APIAnthropic, APIKey: "${ANTHROPIC_API_KEY}"},
		"openai":    {API: APIResponses, APIKey: "${OPENAI_API_KEY}"},
		"bedrock":   {API: APIBedrock},
	}
}

// DailyLimits cap a day's spend.
type DailyLimits struct {
	Person     Budget `yaml:"person"`
	Deployment Budget `yaml:"deployment"`
}

// Budget is an amount of spend. Zero is no limit.
type Budget struct {
	Dollars float64 `yaml:"dollars" min:"0"`
	Tokens  int     `yaml:"tokens" min:"0"`
}

// API holds the HTTP API's settings.
type API struct {
	// CORSOrigins are the sites whose pages may call it. "*" is any.
	CORSOrigins []string `yaml:"cors_origins"`
}

// APIKey lets a program use an agent over HTTP.
type APIKey struct {
	Key     Template `yaml:"key" required:"true"`
	Project string   `yaml:"project" required:"true"`
	Agent   string   `yaml:"agent" default:"default"`
}

// Secrets lists, sorted, the secrets that the worker needs for the agents' servers and models. The model "auto" needs
// none, since it makes do with what there is.
func (c *Config) Secrets() []string {
	var templates []Template
	for _, a := range c.Agents {
		for _, s := range a.MCP {
			templates = slices.AppendSeq(append(templates, s.URL, s.OAuth.ClientSecret), maps.Values(s.Headers))
		}
		for _, name := range a.Models {
			if provider, _, ok := strings.Cut(name, "/"); ok && c.Providers[provider] != nil {
				p := c.Providers[provider]
				templates = slices.AppendSeq(append(templates, p.APIKey), maps.Values(p.Headers))
			}
		}
	}
	var names []string
	for _, t := range templates {
		names = append(names, t.Names()...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
