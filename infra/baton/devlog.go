package main

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/baton-agent/baton/infra/internal/stack"
)

// devLog prints what the functions write to out, and what the stack itself says to notices.
type devLog struct {
	mu           sync.Mutex
	out, notices io.Writer
	raw          bool
}

func (l *devLog) line(line stack.Line) {
	if l.raw {
		l.print(l.out, line.Text)
	} else if text, ok := readable(line.Text); ok {
		l.print(l.out, stamped(fmt.Sprint(strings.ToLower(line.Function), " ", line.PID), text))
	}
}

func (l *devLog) notice(text string) { l.say(stamped("baton", text)) }

func (l *devLog) say(text string) { l.print(l.notices, text) }

func (l *devLog) print(w io.Writer, text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, _ = fmt.Fprintln(w, text) // The stack is of use even if its log is not read.
}

// stamped replaces control characters, since a tool may print anything.
func stamped(who, text string) string {
	return fmt.Sprintf("%s  %-16s %s", time.Now().Format(time.TimeOnly), who, strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, text))
}

// readable shortens a JSON log record, and leaves any other line as it is. It drops metrics.
func readable(line string) (text string, keep bool) {
	var fields map[string]json.RawMessage
	if json.Unmarshal([]byte(line), &fields) != nil {
		return line, true
	}
	if fields["_aws"] != nil {
		return "", false
	}
	if fields["msg"] == nil {
		return line, true
	}
	words := []string{unquoted(fields["msg"])}
	if level := unquoted(fields["level"]); level != "" && level != "INFO" {
		words = slices.Insert(words, 0, level)
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if slices.Contains([]string{"time", "level", "msg", "request"}, key) {
			continue
		}
		value := unquoted(fields[key])
		if strings.ContainsFunc(value, unicode.IsSpace) {
			value = strconv.Quote(value)
		}
		words = append(words, key+"="+value)
	}
	return strings.Join(words, " "), true
}

func unquoted(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}
