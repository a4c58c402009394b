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

// devLog prints what the functions write to out, and what the stack itself says to notices. As JSON, all goes to out.
type devLog struct {
	mu           sync.Mutex
	out, notices io.Writer
	asJSON       bool
}

func (l *devLog) line(line stack.Line) {
	source := strings.ToLower(line.Function)
	if !l.asJSON {
		if text, ok := readable(line.Text); ok {
			l.print(l.out, stamped(fmt.Sprint(source, " ", line.PID), text))
		}
		return
	}
	record := map[string]any{"msg": line.Text}
	var fields map[string]json.RawMessage
	if json.Unmarshal([]byte(line.Text), &fields) == nil && fields != nil {
		clear(record)
		for key, value := range fields {
			record[key] = value
		}
	}
	record["pid"] = line.PID
	l.record(source, record)
}

func (l *devLog) notice(text string) {
	if l.asJSON {
		l.record("baton", map[string]any{"msg": text})
	} else {
		l.print(l.notices, stamped("baton", text))
	}
}

func (l *devLog) ready(s *stack.Stack) {
	if l.asJSON {
		l.record("baton", map[string]any{"msg": "ready", "url": s.URL, "aws": s.AWSEndpoint})
	} else {
		l.print(l.notices, "\n"+s.Usage()+"\nCtrl-C stops it.\n")
	}
}

func (l *devLog) record(source string, fields map[string]any) {
	fields["source"] = source
	if fields["time"] == nil {
		fields["time"] = time.Now().UTC()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	_ = printLine(l.out, fields) // The stack is of use even if its log is not read.
}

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
