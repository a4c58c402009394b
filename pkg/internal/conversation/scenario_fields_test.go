package conversation_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/outbox"
	"github.com/baton-agent/baton/pkg/model"
)

// This file prints stored JSON as short key=value fields, so that a scenario shows what is really logged.

// maxQuoted is how many characters of a text are printed.
const maxQuoted = 76

var (
	// noise has the members that are left out. They repeat something else, or are hashes.
	noise = strings.Fields(`actor address agent blockedAt callDigest callId choices key look owner place questions
		queuedAt ref round sentAt servers since spawns stages startedAt step ts fanOut channel`)
	// spliced has the objects and lists whose content is printed as if it were their parent's.
	spliced = strings.Fields(`message parts result decision settle task report receipt order definition when ask
		repair execution`)

	digest    = regexp.MustCompile(`\b[0-9a-f]{16}\b`)
	reference = regexp.MustCompile(` \(Reference: [0-9a-f]{8}\)`)
	longID    = regexp.MustCompile(`\b(chat|child|` + string(ident.Format1Surface) + `):\w+[.:]\w+`)
	// unbroken matches what stays on one line: a field with any quoted text in it.
	unbroken  = regexp.MustCompile(`("(\\.|[^"\\])*"|\S)+`)
	plainWord = regexp.MustCompile(`^[\w:.#-]+$`)
)

type member struct {
	key   string
	value json.RawMessage
}

// members returns those of an object, in their stored order.
func (p *printer) members(object []byte) (members []member) {
	decoder := json.NewDecoder(bytes.NewReader(object))
	_, err := decoder.Token()
	p.world.check(err)
	for decoder.More() {
		key, err := decoder.Token()
		p.world.check(err)
		m := member{key: fmt.Sprint(key)}
		p.world.check(decoder.Decode(&m.value))
		members = append(members, m)
	}
	return members
}

func (p *printer) fields(object []byte) string {
	var fields []string
	members := p.members(object)
	for _, m := range members {
		empty := slices.Contains([]string{`""`, "0", "null", "false"}, string(m.value))
		onlyAgent := len(members) == 1 && m.key == "agent"
		if !empty && (onlyAgent || !slices.Contains(noise, m.key)) {
			fields = append(fields, p.field(m))
		}
	}
	return strings.TrimSpace(strings.Join(fields, " "))
}

func (p *printer) field(m member) string {
	text, compound := string(m.value), m.value[0] == '{' || m.value[0] == '['
	switch {
	case text == "true":
		return m.key
	case text == `"finished"`:
		return ""
	case m.key == "text":
		return p.quote(as[string](p, m.value))
	case m.key == "kind":
		return p.value(m.value)
	case m.key == "from" && compound:
		return "from=" + as[conversation.Person](p, m.value).ID
	case m.key == "call" && compound:
		return callWords(as[model.Call](p, m.value))
	case m.key == "input" && strings.HasPrefix(text, `"{`):
		return when(text != `"{}"`, "input="+callWords(model.Call{Input: as[string](p, m.value)}))
	case m.key == "buttons":
		var labels []string
		for _, button := range as[[]outbox.Button](p, m.value) {
			labels = append(labels, "["+button.Label+"]")
		}
		return strings.Join(labels, "")
	case compound && slices.Contains(spliced, m.key):
		return p.content(m.value, true)
	}
	return m.key + "=" + p.value(m.value)
}

// content prints what is inside an object or a list. With splice, a list's objects lose their braces too.
func (p *printer) content(value json.RawMessage, splice bool) string {
	if value[0] == '{' {
		return p.fields(value)
	}
	var elements []string
	for _, element := range as[[]json.RawMessage](p, value) {
		if splice {
			elements = append(elements, p.content(element, true))
		} else {
			elements = append(elements, p.value(element))
		}
	}
	return strings.Join(elements, " ")
}

func (p *printer) value(value json.RawMessage) string {
	switch value[0] {
	case '{':
		return "{" + p.content(value, false) + "}"
	case '[':
		return "[" + p.content(value, false) + "]"
	case '"':
		text := digest.ReplaceAllString(p.withNames(as[string](p, value)), "#")
		if plainWord.MatchString(text) && len(text) < maxQuoted {
			return text
		}
		return p.quote(text)
	}
	n := as[float64](p, value)
	if n > 1e12 { // Nothing but a time is this large.
		return p.instant(conversation.Time(n))
	}
	return strconv.FormatFloat(n, 'f', -1, 32)
}

func as[T any](p *printer, value json.RawMessage) (typed T) {
	p.world.check(json.Unmarshal(value, &typed))
	return typed
}

// quote shortens a text. Dots that only pad it to a size are printed as that size.
func (p *printer) quote(text string) string {
	if words, _, padded := strings.Cut(text, "...."); padded {
		return fmt.Sprintf("%q size=%d", words, len(text))
	}
	runes := []rune(reference.ReplaceAllString(text, ""))
	if len(runes) > maxQuoted {
		runes = append(runes[:maxQuoted], '…')
	}
	return strconv.Quote(string(runes))
}

func (p *printer) withNames(text string) string {
	return longID.ReplaceAllStringFunc(text, func(id string) string { return p.world.find(conversation.ID(id)).name })
}

// callWords prints a call as name(argument).
func callWords(call model.Call) string {
	return call.Name + "(" + strings.Trim(strings.TrimPrefix(call.Input, `{"arg":`), `{}"`) + ")"
}

// instant prints a time relative to now.
func (p *printer) instant(t conversation.Time) string {
	text := rounded(t.Sub(p.world.now))
	if text == "0s" {
		return "now"
	}
	return when(t > p.world.now, "+") + text
}

// rounded hides the milliseconds by which mail moves the clock.
func rounded(d time.Duration) string {
	if d.Abs() < time.Minute {
		return d.Round(100 * time.Millisecond).String()
	}
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.Round(time.Second).String())
}
