package e2e

import (
	"strings"
	"testing"
)

const (
	colours = `{"question": "Which colour?", "header": "Colour", "options": ` +
		`[{"label": "Red", "description": "warm"}, {"label": "Blue, dark"}, {"label": "1"}]`
	oneQuestion = `ask_user {"questions": [` + colours + `}]}`
	twoQuestion = `ask_user {"questions": [` + colours +
		`, "multiSelect": true}, {"question": "Size?", "options": [{"label": "S"}, {"label": "L"}]}]}`
)

func TestTypedAnswers(t *testing.T) {
	type typed struct{ ask, text, want string }
	each(t, map[string]typed{
		"label":             {oneQuestion, bot + "rED", `["Red"]`},
		"label with comma":  {oneQuestion, "blue, dark", `["Blue, dark"]`},
		"number":            {oneQuestion, "2", `["Blue, dark"]`},
		"label like number": {oneQuestion, "1", `["1"]`},
		"free text":         {oneQuestion, "green, please", `["green, please"]`},
		"list for one":      {oneQuestion, "red, 2", `["red, 2"]`},
		"a line for each":   {twoQuestion, "red, 2,RED\nl", `["Red" "Blue, dark"]` + "\n" + `"Size?" was answered with ["L"]`},
		"chat":              {oneQuestion, "chat about this", "Do not pick an option"},
		"chat in a list":    {twoQuestion, "Red, Chat About This", "Do not pick an option"},
	}, func(t *testing.T, c typed) {
		run(t, setup{model: using(c.ask), yaml: "slack: {follow_ups: mention}"}, func(r *rig) {
			th := r.ask("go")
			th.say(other, "Red")
			th.say(asker, "<@U2> what do you think?")
			r.Settle()
			equal(t, "model calls", len(r.asked()), 1)
			th.say(asker, c.text)
			r.Settle()
			contains(t, r.lastAsked(), c.want)
			equal(t, "turns", th.state().Last.Turn, 1)
		})
	})
}

func TestClickedAnswers(t *testing.T) {
	run(t, setup{model: using(twoQuestion)}, func(r *rig) {
		th := r.ask("go")
		equal(t, "controls", labels(th.posts()[0])+" "+labels(th.posts()[1]), "Red,Blue, dark,1,Done,Chat about this S,L,Chat about this")
		th.click(other, "S")
		for _, label := range []string{"Red", "1", "L", "✓ Red", "Done"} {
			th.click(asker, label)
			r.Settle()
		}
		th.wantPosts("Answer: 1", "Answer: L", "Done")
		contains(t, r.lastAsked(), `"Which colour?" was answered with ["1"]`, `["L"]`)
		equal(t, "explanations", len(th.privateNotices(other)), 1)
	})
	run(t, setup{model: using(twoQuestion)}, func(r *rig) {
		th := r.ask("go")
		th.click(asker, "Chat about this")
		r.Settle()
		th.wantPosts("Left for a chat", "Left for a chat", "Done")
	})
}

func TestMalformedQuestions(t *testing.T) {
	for ask, want := range map[string]string{
		strings.Replace(oneQuestion, "Red", " chat ABOUT this", 1):                     "reserved label",
		strings.Replace(oneQuestion, `"1"`, `"red"`, 1):                                "twice",
		strings.Replace(oneQuestion, "Which colour?", " ", 1):                          "is blank",
		`ask_user {"questions": [{"question": "Q", "options": [{"label": "A"}]}]}`:     "minItems",
		`ask_user {"questions": [` + strings.Repeat(colours+"},", 4) + colours + `}]}`: "maxItems",
	} {
		run(t, setup{model: using(ask)}, func(r *rig) {
			r.ask("go").wantPosts("Done")
			contains(t, r.lastAsked(), "ask_user was not run", want)
		})
	}
}
