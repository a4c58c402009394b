package demo

import (
	"encoding/json"
	"html"
	"regexp"
	"strings"
	"time"

	"github.com/baton-agent/baton/pkg/model"
)

const (
	defaultDelay = 2 * time.Second
	maxDelay     = 10 * time.Minute
)

var (
	tagPattern     = regexp.MustCompile(`^<([a-z_]+)(?:\s[^>]*)?>`)
	requestPattern = regexp.MustCompile(`(?s)^<request(?:\s[^>]*)?>(.*)</request>`)
	selfPattern    = regexp.MustCompile(`\s*<@\w+\|you>[,:]?`)
	outcomePattern = regexp.MustCompile(`(?s)^<outcome wait="(\d+)"[^>]*\sstatus="([^"]*)"[^>]*>(.*)</outcome>`)
	callPattern    = regexp.MustCompile(`\b[Cc]all\s+([\w-]{1,64})\s*\{`)
	slowlyPattern  = regexp.MustCompile(`\b[Ss]lowly\b(?:\s+((?:\d+(?:\.\d+)?(?:ms|s|m|h))+)\b)?`)
)

// turn is the newest request and what has been done about it.
type turn struct {
	request string
	earlier int
	steps   []step
}

type step struct {
	tool   string
	result model.Result
}

func readTurn(messages []model.Message) turn {
	var t turn
	requests := 0
	tools := map[string]string{}
	for _, m := range messages {
		for _, p := range m.Parts {
			switch {
			case p.Call != nil:
				tools[p.Call.ID] = p.Call.Name
			case p.Result != nil:
				t.steps = append(t.steps, step{tools[p.Result.CallID], *p.Result})
			case m.Role == model.User:
				if text, ok := requestIn(p.Text); ok {
					t = turn{request: text, earlier: requests}
					requests++
				}
				t.applyOutcome(p.Text)
			}
		}
	}
	return t
}

// applyOutcome puts a wait's outcome in place of the result that said it was pending.
func (t *turn) applyOutcome(text string) {
	m := outcomePattern.FindStringSubmatch(text)
	for i, st := range t.steps {
		if m != nil && strings.HasPrefix(st.result.Text, "Pending, as wait "+m[1]+":") {
			t.steps[i].result.Text = html.UnescapeString(m[2]) + ". " + m[3]
		}
	}
}

// requestIn returns a person's words, without the bot's own mention. Text in any other tag was written by Baton, and is
// not a request.
func requestIn(text string) (string, bool) {
	text = strings.TrimSpace(text)
	if m := requestPattern.FindStringSubmatch(text); m != nil {
		return strings.TrimSpace(selfPattern.ReplaceAllString(html.UnescapeString(m[1]), "")), true
	}
	return text, text != "" && !tagPattern.MatchString(text)
}

// script is what a request tells the model to do.
type script struct {
	calls []model.Call
	delay time.Duration
}

func parse(request string) script {
	var s script
	var prose strings.Builder // The request without the calls' arguments, whose words are data.
	for {
		m := callPattern.FindStringSubmatchIndex(request)
		if m == nil {
			break
		}
		brace := m[1] - 1
		prose.WriteString(request[:brace] + " ")
		// Broken arguments are passed on as they are, which shows what happens when a real model writes them.
		input := json.RawMessage(request[brace:])
		_ = json.NewDecoder(strings.NewReader(request[brace:])).Decode(&input)
		s.calls = append(s.calls, model.Call{Name: request[m[2]:m[3]], Input: string(input)})
		request = request[brace+len(input):]
	}
	if m := slowlyPattern.FindStringSubmatch(prose.String() + request); m != nil {
		s.delay = defaultDelay
		if d, err := time.ParseDuration(m[1]); err == nil {
			s.delay = min(d, maxDelay)
		}
	}
	return s
}
