package conversation

import "time"

// Rules are the settings that decisions depend on. They are never stored, so the present ones always apply.
type Rules struct {
	// Agent is the one whose settings these are.
	Agent  string
	Policy Policy
	// Models lists the first choice and then the fallbacks.
	Models []string
	// Window is the context window of the smallest of the models, less the room for an answer, in tokens.
	Window int
	Caps   Caps
	// Retention is how long an idle conversation is kept. Zero keeps it for good.
	Retention time.Duration
	// Paused holds back every step. MaybePaused does so briefly, while the switch cannot be read.
	Paused, MaybePaused bool
	FollowUps           FollowUps
	// Stream shows an answer in Slack as it is written.
	Stream bool
	// GateTimeout is how long a plan's gate waits for approval.
	GateTimeout time.Duration
	// Schedule is what the config says, in the conversation of one of its schedules.
	Schedule *Definition
}

// Caps end a runaway turn.
type Caps struct {
	Steps  int
	Slices int
	// Crashes is how many takeovers without progress are survived.
	Crashes int
	// Time counts only the time spent in steps.
	Time time.Duration
	// Dollars caps the steps that have a price, and Tokens those that have none in the config.
	Dollars float64
	Tokens  int
	// Repeats is how many rounds in a row may have the same calls with the same results.
	Repeats int
	// FanOut is how many children a turn may have at once.
	FanOut int
}
