package conversation

import (
	"regexp"
	"slices"
	"strings"
)

// FollowUps says when to answer a message that does not mention the bot.
type FollowUps string

// The settings. Anything else is auto.
const (
	FollowAlways  FollowUps = "always"
	FollowMention FollowUps = "mention"
)

var keepOutWords = regexp.MustCompile(`(?i)^\s*(<@\w+>[\s,:]*)?(please )?(keep|stay) out( of (this|it|here|this thread|the thread))?([\s,]+please)?[\s.!]*$`)

const keepingOut = "I will keep out of this thread until someone mentions me."

// routeMessage reports false if the message needs triage first.
func (d *decision) routeMessage(p *Pending) (routed bool) {
	if p.Message.Execution != nil || p.reading().Prompt != "" && !d.s.Muted {
		d.request(p, nil)
		return true
	}
	own := d.steerable(p.From)
	heard := p.addressed() || p.Message.Bot == "" && d.s.Joined && !p.reading().Aside
	switch why := d.silence(p); {
	case heard && p.Reading != nil && !p.actor().Place.DM && keepOutWords.MatchString(p.Message.Text):
		said := d.s.Muted
		if d.emit(&Routed{Mail: p.ID, Route: RouteMute}); !said {
			d.say(Post{Kind: PostNotice, Text: keepingOut})
		}
	case heard && d.answerQuestion(p):
	case p.addressed(), heard && own != nil && !d.s.Muted:
		d.request(p, own)
	case why != "":
		d.emit(&Routed{Mail: p.ID, Route: RouteContext, Reason: why})
	case p.Triage == nil && d.Rules.FollowUps != FollowAlways && d.crowded(p):
		return false
	default:
		d.request(p, own)
	}
	return true
}

// silence says why a message that does not mention the bot gets no answer, or returns "".
func (d *decision) silence(p *Pending) string {
	switch {
	case p.Message.Bot != "" && p.reading().Prompt == "":
		return "another bot's post"
	case !d.s.Joined:
		return "the bot has not been asked into this thread"
	case d.s.Muted:
		return "the bot was asked to keep out"
	case d.Rules.FollowUps == FollowMention:
		return "no mention, and slack.follow_ups is mention"
	case p.Triage != nil && !p.Triage.Answer:
		return p.Triage.Reason
	}
	return ""
}

func (d *decision) crowded(p *Pending) bool {
	othersWait := slices.ContainsFunc(d.s.Inbox, func(o Pending) bool {
		return o.From != p.From && o.SentAt <= p.SentAt && o.Kind == MailMessage && o.Message.Bot == "" && o.reading().Skip == ""
	})
	return p.reading().Aside || othersWait || slices.ContainsFunc(d.s.People, func(id string) bool { return id != p.From })
}

// request steers the sender's own turn, or opens one.
func (d *decision) request(p *Pending, own *Turn) {
	d.followChannel()
	stopped := p.SentAt <= d.s.StoppedAt
	ev := &Routed{Mail: p.ID, Route: RouteTurn, Turn: d.s.Last.Turn + 1}
	if own != nil && !stopped {
		ev.Route, ev.Turn = RouteSteer, own.ID
	}
	d.emit(ev)
	if stopped {
		d.stopTurn(d.s.Turn(ev.Turn), "stopped")
		return
	}
	if trouble := p.reading().Trouble; len(trouble) > 0 {
		d.say(Post{Kind: PostNotice, Turn: ev.Turn, Text: strings.Join(trouble, "\n")})
	}
	if p.Message.Execution == nil {
		d.resumeOnMessage(p.actor())
	}
}
