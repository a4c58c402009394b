// This file is part of stored format 1. The fold reads it, so a change here would change what old logs mean.
//
// Lower keptTurns, and an old log that runs a turn again names one that is gone. Reword a sentence, and a replayed
// transcript differs from the one that the model answered. A rule that is only used to decide does not belong here.

package conversation

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation/codec"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	"github.com/baton-agent/baton/pkg/internal/conversation/wait"
	"github.com/baton-agent/baton/pkg/internal/text/clip"
	"github.com/baton-agent/baton/pkg/model"
)

const (
	// keptTurns is how many ended turns stay in the state, so that their buttons still work.
	keptTurns = 10
	// keptChildren is how many children a conversation remembers until it is asked to forget. From then on it
	// remembers all. Older ones had started long before that request, so its sender finds them in the log.
	keptChildren = 100
	// maxUnconfirmed is how many calls with an unknown outcome a conversation remembers.
	maxUnconfirmed = 100
	// maxReport is the most of a child's or a schedule's answer that another conversation's model gets, in bytes.
	maxReport = 50000
	// eraseRetry is the least wait after an erasure that did not finish.
	eraseRetry = 5 * time.Minute
	// replySeparator stands between the answers of a turn that has given several.
	replySeparator = "\n\n"
)

// openedThread names the thread that a post at the top of a channel has opened. Such a post names no surface.
func openedThread(channel, ts string) ID {
	return Thread{Surface: ident.Format1Surface, Channel: channel, TS: ts}.ID()
}

// Words with which the model speaks to the runtime.
const (
	// NoReply, alone, ends a turn without a post.
	NoReply = "NO_REPLY"
	// ReplaceDraft, at the start of an answer, drops what was written before a steer.
	ReplaceDraft = "REPLACE_DRAFT"
)

// Sentences that the fold puts in a transcript, or among what a turn must report.
const (
	childNote = "You are a sub-agent. Your answer goes to the agent that gave you this task, and not to a person. " +
		"Make it complete."
	runNote = "This is a scheduled run, and nobody is waiting for it. Your answer is posted as its result. " +
		"If there is nothing worth posting, answer " + NoReply + "."
	keepingOut = "I will keep out of this thread until someone mentions me."
)

// revisedNote tells the model that a request which it has seen was edited or deleted.
func revisedNote(old string, deleted bool) string {
	what := "edited, and the new version follows"
	if deleted {
		what = "deleted"
	}
	return "This message no longer stands, since it was " + what + ": " + clip.End(old, 200)
}

// postedNote tells the model of a schedule's result in its thread, so that it understands a reply to that.
func postedNote(report *mail.Report) string {
	const words = "You posted this in the thread, as the result of the scheduled task %q:\n\n%s"
	return clip.End(fmt.Sprintf(words, report.Prompt, report.Text), maxReport)
}

// approvedStatus is the runtime's own word on an approved call that has ended.
func approvedStatus(c Call) string {
	approved := "approved by " + wait.InTranscript(c.ApprovedBy)
	if c.Result.IsError {
		return approved + ", but it gave an error or no result"
	}
	return approved + ", and run"
}

// reportLine is what people are told of a wait if the model says nothing about it.
func reportLine(tool, state, text string) string {
	line := fmt.Sprintf("`%s`: %s.", tool, state)
	if text != "" {
		line += "\n" + clip.End(text, 1000)
	}
	return line
}

// Outcome names a call's result in a word, as the audit has it, unless the call opened a wait.
func (c *Call) Outcome(r *Result) string {
	switch {
	case r.Unknown:
		return "unknown"
	case !c.started():
		return outcomeNotRun
	case r.IsError:
		return "error"
	}
	return "ok"
}

const outcomeNotRun, outcomeStarted = "not run", "started"

// callDigest is the same for calls that differ only in spacing or in the order of their keys.
func callDigest(c model.Call) string {
	decoder := json.NewDecoder(strings.NewReader(cmp.Or(strings.TrimSpace(c.Input), "{}")))
	decoder.UseNumber()
	var arguments map[string]any
	if decoder.Decode(&arguments) != nil {
		return ident.Digest(c.Name, c.Input)
	}
	if len(arguments) == 0 {
		return ident.Digest(c.Name)
	}
	canonical, _ := codec.Marshal(arguments) // What was decoded can be encoded.
	return ident.Digest(c.Name, string(canonical))
}
