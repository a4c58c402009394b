package effect

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/intake"
	"github.com/baton-agent/baton/pkg/internal/runner"
	"github.com/baton-agent/baton/pkg/internal/state/ledger"
	"github.com/baton-agent/baton/pkg/internal/surface/slack/events"
	"github.com/baton-agent/baton/pkg/internal/surface/slack/webapi"
	"github.com/baton-agent/baton/pkg/internal/text/clip"
)

const (
	// maxNames bounds the look-ups for names in one reading.
	maxNames = 30
	maxName  = 80
	// glanceLimit is for a look-up that can be done without.
	glanceLimit = 2 * time.Second
	// senderLimit is how long other people's messages wait for a sender's look-up.
	senderLimit = 3 * time.Second
	// sideFilesLimit is how long a mention can wait behind the files of messages that are not addressed to the bot.
	sideFilesLimit = 30 * time.Second
)

// reader performs one [intake.Read].
type reader struct {
	*agent
	at    runner.Place
	bare  bool
	self  string
	names map[string]string
	// files counts those fetched so far.
	files          int
	sideFilesUntil time.Time
	// channel is nil until it has been looked up.
	channel *webapi.Channel
}

func mendable(err error) bool {
	failure, ours := errors.AsType[*webapi.Error](err)
	return err != nil && (!ours || failure.Retry)
}

// read goes on past a sender who cannot be looked up, so that only that person's messages wait.
func (a *agent) read(ctx context.Context, e intake.Read, at runner.Place) conversation.Outcome {
	r := &reader{agent: a, at: at, bare: e.Bare, names: map[string]string{}, sideFilesUntil: time.Now().Add(sideFilesLimit)}
	self, err := r.Slack.Self(ctx)
	r.self = self.User
	senders := r.lookUpSenders(ctx, e, err)
	out := intake.ReadResult{Start: e.Start}
	held := map[string]bool{}
	for _, m := range e.Mail {
		if held[m.From] {
			continue
		}
		who := senders[m.From]
		reading, err := r.readOne(ctx, m, who)
		if err != nil {
			held[m.From] = true
			out.Unknown = append(out.Unknown, intake.Admission{Reading: reading, Failure: lookUpFailure(err, at)})
			continue
		}
		out.Readings = append(out.Readings, reading)
		if reading.Skip != "" {
			continue
		}
		out.Clearances = append(out.Clearances, r.clearance(reading.Actor, who.standing, *r.channel))
		if joins := m.Message.Addressed || reading.Addressed || reading.Prompt != ""; e.History && joins {
			e.History = false
			r.join(ctx, m, e.Mail, &out)
		}
	}
	return out
}

type sender struct {
	standing
	err error
}

// lookUpSenders asks about everyone side by side, and not for long. Whoever takes longer is looked up apart.
func (r *reader) lookUpSenders(ctx context.Context, e intake.Read, selfErr error) map[string]*sender {
	ctx, cancel := context.WithTimeout(ctx, senderLimit)
	defer cancel()
	senders := map[string]*sender{}
	var lookUps sync.WaitGroup
	for _, m := range e.Mail {
		if senders[m.From] != nil {
			continue
		}
		who := &sender{}
		senders[m.From] = who
		switch person, admitted := e.Senders[m.ID]; {
		case mendable(selfErr):
			who.err = selfErr
		case m.Message.Bot != "":
			who.until = time.Now().Add(clearanceLife)
		case admitted: // That may have been long ago, so it clears no turn.
			who.Person = person
		default:
			lookUps.Go(func() { who.standing, who.err = r.admit(ctx, m.From, m.Message.Foreign) })
		}
	}
	lookUps.Wait()
	return senders
}

func (r *reader) readOne(ctx context.Context, m conversation.Mail, who *sender) (intake.Reading, error) {
	said, err := m.Message, who.err
	place := conversation.Place{Channel: r.thread.Channel, DM: said.DM, Shared: said.Shared}
	reading := intake.Reading{Mail: m.ID, Actor: conversation.Actor{Person: who.Person}, Skip: who.barred}
	if err == nil && said.Bot != "" {
		err = r.readBot(ctx, m, &reading)
	}
	if err != nil || reading.Skip != "" {
		return reading, err
	}
	if r.channel == nil {
		r.channel = new(r.glanceAt(ctx, place))
	}
	reading.Actor.Place = described(place, *r.channel)
	mentioned := events.Mentions(said.Text)
	reading.Addressed = !said.Addressed && said.Bot == "" && slices.Contains(mentioned, r.self)
	reading.ForOthers = !slices.Contains(mentioned, r.self) && slices.ContainsFunc(mentioned, func(id string) bool { return id != m.From })
	reading.Names = r.namesIn(ctx, said.Text+said.Quoted)
	if !said.Addressed && !reading.Addressed && reading.Prompt == "" {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, r.sideFilesUntil)
		defer cancel()
	}
	reading.Files, reading.Trouble = r.fetchAll(ctx, said.Files)
	return reading, nil
}

// glanceAt looks a place's channel up, if Slack answers soon. Otherwise it returns the zero value.
func (a *agent) glanceAt(ctx context.Context, place conversation.Place) webapi.Channel {
	if place.DM || place.Channel == "" {
		return webapi.Channel{}
	}
	ctx, cancel := context.WithTimeout(ctx, glanceLimit)
	defer cancel()
	c, _ := a.Slack.Channel(ctx, place.Channel) // No tool runs before the channel is known.
	return c
}

// described adds what Slack has said of a channel, if anything, to what is known.
func described(known conversation.Place, c webapi.Channel) conversation.Place {
	if c.ID != "" {
		known.Name, known.DM, known.Shared = clip.Middle(c.Name, maxName), c.DM, known.Shared || c.Shared
	}
	return known
}

// readBot finds the trigger for another bot's post, if it has one and the hour has room.
func (r *reader) readBot(ctx context.Context, m conversation.Mail, reading *intake.Reading) error {
	reading.Actor = conversation.Actor{Person: conversation.Person{ID: m.Message.Bot, Name: clip.Middle(m.Message.BotName, maxName)}, Impersonal: true}
	trigger := r.Config.Slack.TriggerFor(r.thread.Channel, m.Message.Bot, m.From)
	if m.From == r.self {
		reading.Skip = "the bot's own post"
	}
	if trigger == nil || reading.Skip != "" {
		return nil
	}
	hour := m.SentAt.UTC().Truncate(time.Hour)
	name := fmt.Sprintf("%s#%s#%d", trigger.Channel, trigger.Bot, hour.Unix())
	ok, err := ledger.Claim(ctx, r.Platform.Store, name, m.ID, trigger.PerHour, hour.Add(3*day))
	if !ok {
		reading.Skip = fmt.Sprintf("the trigger has reached its %d alerts for this hour", trigger.PerHour)
	}
	reading.Prompt, reading.Actor.Via, reading.Actor.Approvers = trigger.Prompt, ident.ViaTrigger, config.Strings(trigger.Approvers)
	reading.Actor.Account = m.From
	return err
}

func (r *reader) name(ctx context.Context, id string) string {
	if _, known := r.names[id]; !known && id != "" && len(r.names) < maxNames {
		ctx, cancel := context.WithTimeout(ctx, glanceLimit)
		defer cancel()
		r.names[id] = "you"
		if id != r.self {
			u, _ := r.Slack.User(ctx, id) // The id will do.
			r.names[id] = clip.Middle(u.Name, maxName)
		}
	}
	return r.names[id]
}

func (r *reader) namesIn(ctx context.Context, text string) map[string]string {
	names := map[string]string{}
	for _, id := range events.Mentions(text) {
		if name := r.name(ctx, id); name != "" {
			names[id] = name
		}
	}
	return names
}
