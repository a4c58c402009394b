package demo

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/baton-agent/baton/infra/internal/lambda"
	"github.com/baton-agent/baton/infra/internal/stack"
)

// story tells what the workers log, and kills one at the right moment.
type story struct {
	show    func(Step)
	began   time.Time
	workers *lambda.Function

	toolEnded, turnEnded, over bool
	killedAt                   time.Time
	recovery                   time.Duration
}

func (s *story) tell(who, what string) {
	s.show(Step{seconds(time.Since(s.began)), who, what})
}

func (s *story) follow(line stack.Line) error {
	who := fmt.Sprint(strings.ToLower(line.Function), " ", line.PID)
	r := line.Record()
	switch {
	case r.Level == "ERROR":
		s.tell(who, line.Text)
	case r.Msg == stack.SliceBegan && r.Takeover && !s.killedAt.IsZero():
		s.recovery = time.Since(s.killedAt)
		s.tell(who, "finds the lease lapsed, and takes over from the log")
	case r.Msg == stack.SliceBegan:
		s.tell(who, "takes the lease")
	case r.Msg == stack.SliceEnded:
		s.tell(who, "ends its slice: "+r.How)
		s.over = s.turnEnded
	case r.Msg == stack.Logged:
		if what := describe(r); what != "" {
			s.tell(who, what)
		}
		s.toolEnded = s.toolEnded || slices.Contains(r.Events, "tool_ended")
		s.turnEnded = s.turnEnded || slices.Contains(r.Events, "turn_ended")
		// With one step done and the next under way, there is both work to keep and work to repeat.
		if s.killedAt.IsZero() && s.toolEnded && slices.Contains(r.Events, "model_started") {
			return s.kill(line.PID)
		}
	}
	return nil
}

func (s *story) kill(pid int) error {
	for _, process := range s.workers.Busy() {
		if process.Pid == pid {
			s.killedAt = time.Now()
			s.tell("demo", fmt.Sprintf("kill -9 %d    <-- SIGKILL, in the middle of the turn", pid))
			return process.Kill()
		}
	}
	return fmt.Errorf("worker %d finished before it could be killed", pid)
}

// describe puts a log entry into words.
func describe(r stack.Record) string {
	words := map[string]string{
		"turn_began":    "begins the turn",
		"model_started": "asks the model",
		"tool_started":  "runs " + r.Tool,
		"tool_ended":    "logs the tool's result",
		"post_started":  "posts in the thread",
		"turn_ended":    "ends the turn",
	}
	var said []string
	for _, event := range r.Events {
		if words[event] != "" {
			said = append(said, words[event])
		}
	}
	return strings.Join(said, ", ")
}
