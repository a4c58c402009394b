package api

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/status"
	"github.com/baton-agent/baton/pkg/internal/view/execution"
)

// idleLimit ends a stream on which nothing runs, since Lambda bills for it also after its client has left.
const idleLimit = time.Minute

var cursorPattern = regexp.MustCompile(`^(\d{1,12})\.(\d{1,6})$`)

// eventStream is a conversation's own stream.
type eventStream struct {
	*reader
	out *streamWriter
	// atSeq and atN are the position of the last event that the client has.
	atSeq int64
	atN   int
	// shown is the lifecycle and the error that it has.
	shown     conversation.Lifecycle
	lastError execution.Failure
}

func (e *exchange) events() error {
	at, err := e.address(e.r.PathValue("id"))
	if err != nil {
		return err
	}
	r, err := e.open(at)
	if err == nil {
		err = r.rewind(e.ctx)
	}
	switch {
	case err != nil:
		return err
	case !r.exists():
		return notFound("conversation")
	}
	s := &eventStream{reader: r}
	if err := s.seek(cmp.Or(e.r.Header.Get("Last-Event-ID"), e.r.URL.Query().Get("cursor"))); err != nil {
		return err
	}
	e.w.Header().Set(conversationHeader, at.name)
	s.out = e.beginStream()
	s.sendState()
	s.sendHistory()
	s.send("", "caught-up", struct{}{})

	busy := time.Now()
	err = r.follow(e.ctx, func() bool {
		if s.sendHistory() || s.running() {
			busy = time.Now()
		}
		s.sendState()
		s.out.keepAlive()
		return s.out.gone || time.Since(busy) >= idleLimit
	})
	s.send("", "reconnect", struct{}{})
	if e.ctx.Err() == nil {
		return err
	}
	return nil
}

func (s *eventStream) running() bool {
	return slices.ContainsFunc(s.Executions, func(x *execution.Execution) bool { return x.Status == execution.Running })
}

func (s *eventStream) seek(cursor string) error {
	if cursor == "" || cursor == "0" {
		return nil
	}
	m := cursorPattern.FindStringSubmatch(cursor)
	if m == nil {
		return badRequest("The cursor is %.40q, and must be the id of one of this stream's events.", cursor)
	}
	s.atSeq, _ = strconv.ParseInt(m[1], 10, 64) // The pattern allows only what fits.
	s.atN, _ = strconv.Atoi(m[2])
	if s.atSeq > s.seq {
		return badRequest("The cursor is past the end of the conversation.")
	}
	return nil
}

// sendState sends the last error and the lifecycle, if the client does not have them. They have no id, since
// they are not part of the history.
func (s *eventStream) sendState() {
	var failure execution.Failure
	if t := s.State.CurrentOrNewest(); t != nil {
		if f := execution.FailureOf(t); f != nil && t.Ending != conversation.Stopped {
			failure = *f
			if failure != s.lastError {
				s.send("", "error", map[string]any{"executionId": s.executionID(t.Mail), "failure": f})
			}
		}
	}
	now := s.State.Lifecycle()
	if len(s.waiting()) > 0 && !s.running() {
		now = conversation.Lifecycle{Activity: status.Preparing}
	}
	if now != s.shown {
		s.send("", "lifecycle", now)
	}
	s.shown = now
	s.lastError = failure
}

// sendHistory sends the events that the client lacks, and reports whether there were any.
func (s *eventStream) sendHistory() bool {
	news := s.Since(s.atSeq, s.atN)
	for _, ev := range news {
		s.atSeq, s.atN = ev.Seq, ev.N
		idLine := fmt.Sprintf("id: %d.%d\n", ev.Seq, ev.N)
		s.send(idLine, ev.Fact.Type(), ev.Fact, map[string]string{"executionId": s.executionID(ev.Mail)})
	}
	return len(news) > 0
}

// send writes an event whose data has its type and the keys of all the objects.
func (s *eventStream) send(idLine, name string, objects ...any) {
	merged := map[string]json.RawMessage{}
	for _, o := range append(objects, map[string]string{"type": name}) {
		data, _ := json.Marshal(o) // Facts hold only strings, finite numbers and JSON that was checked.
		_ = json.Unmarshal(data, &merged)
	}
	data, _ := json.Marshal(merged)
	s.out.printf("%sevent: %s\ndata: %s\n\n", idLine, name, data)
}
