package conversation_test

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
)

// TestScenarios plays the files in testdata/scenarios, whose README.md explains them. -rewrite regenerates their output.
func TestScenarios(t *testing.T) {
	datadriven.Walk(t, "testdata/scenarios", func(t *testing.T, path string) {
		if !strings.HasSuffix(path, ".txt") {
			return
		}
		w := newWorld(t)
		datadriven.RunTest(t, path, func(t *testing.T, step *datadriven.TestData) string {
			w.t = t
			w.pos = step.Pos
			return w.step(step.FullCmd(), slices.Collect(strings.Lines(step.Input)))
		})
	})
}

// step plays the lines above one "----", and returns what belongs below it.
func (w *world) step(first string, rest []string) string {
	w.out = &printer{world: w, speaker: w.current, at: w.now}
	head := w.parse(first)
	switch head.name {
	case "scenario":
		w.reset()
		w.playQuietly(rest, 1)
	case "given":
		w.playQuietly(rest, 1)
	case "repeat":
		w.playQuietly(rest, w.number(head.word(0)))
	default:
		w.play(append([]string{first}, rest...)...)
		w.out.timers()
	}
	return w.out.String()
}

// play runs some commands, and only then lets the workers decide.
func (w *world) play(lines ...string) {
	for _, line := range lines {
		cmd := w.parse(line)
		if cmd.has("only") {
			w.out.only = cmd.list("only")
		}
		w.run(cmd)
		if unused := slices.Sorted(maps.Keys(cmd.unused)); len(unused) > 0 {
			w.fatalf("%s does not take %s", cmd.name, unused)
		}
	}
	w.runWorkers()
}

// playQuietly plays one line at a time, and prints only where that has led.
func (w *world) playQuietly(lines []string, times int) {
	w.out.quiet = true
	for n := 1; n <= times; n++ {
		for _, line := range lines {
			w.play(strings.ReplaceAll(line, "$n", strconv.Itoa(n)))
		}
	}
	w.out.quiet = false
	w.out.summary()
}

func (w *world) run(cmd *command) {
	c := w.current
	if cmd.has("in") {
		c = w.named(cmd.get("in"))
	}
	if kind, ok := outcomeCommands[cmd.name]; ok {
		c.finish(kind, cmd)
		return
	}
	if m, ok := w.compose(cmd); ok {
		w.send(c, m, cmd)
		return
	}
	switch cmd.name {
	case "config":
		w.config.change(cmd)
	case "tool":
		w.config.tools[cmd.word(0)] = parseTool(cmd)
	case "auto", "watch", "manual":
		w.setMode(cmd)
	case "use":
		w.current = w.named(cmd.word(0))
	case "deliver":
		c.receive(w.sent[cmd.word(0)])
	case "advance":
		w.advance(cmd)
	case "show":
		w.out.show(c, cmd.word(0))
	default:
		c.control(cmd)
	}
}

// command is one line: a name, then words, key=value pairs and "texts" in any order.
type command struct {
	*world
	name         string
	words, texts []string
	values       map[string][]string
	// unused has the words and keys that nothing has asked for, so that a typing error fails the scenario.
	unused map[string]bool
}

var token = regexp.MustCompile(`([\w-]+=)?("(?:[^"\\]|\\.)*"|\S+)`)

func (w *world) parse(line string) *command {
	name, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
	cmd := &command{world: w, name: name, values: map[string][]string{}, unused: map[string]bool{}}
	for _, match := range token.FindAllStringSubmatch(rest, -1) {
		key, value := strings.TrimSuffix(match[1], "="), match[2]
		unquoted, err := strconv.Unquote(value)
		if err == nil {
			value = unquoted
		}
		switch {
		case key != "":
			cmd.values[key] = append(cmd.values[key], value)
			cmd.unused[key] = true
		case err == nil:
			cmd.texts = append(cmd.texts, value)
		default:
			cmd.words = append(cmd.words, value)
			cmd.unused[value] = true
		}
	}
	return cmd
}

func (cmd *command) word(i int) string {
	if i >= len(cmd.words) {
		return ""
	}
	delete(cmd.unused, cmd.words[i])
	return cmd.words[i]
}

func (cmd *command) allWords() []string {
	for i := range cmd.words {
		cmd.word(i)
	}
	return cmd.words
}

// has reports whether the line has a word or a key.
func (cmd *command) has(name string) bool {
	delete(cmd.unused, name)
	return slices.Contains(cmd.words, name) || cmd.values[name] != nil
}

func (cmd *command) all(key string) []string {
	delete(cmd.unused, key)
	return cmd.values[key]
}

func (cmd *command) get(key string) string { return strings.Join(cmd.all(key), ",") }

func (cmd *command) list(key string) []string {
	if value := cmd.get(key); value != "" {
		return strings.Split(value, ",")
	}
	return nil
}

// text returns the quoted text, padded to the number of bytes that size= gives.
func (cmd *command) text() string {
	text := strings.Join(cmd.texts, "")
	return text + strings.Repeat(".", max(cmd.count("size")-len(text), 0))
}

func (cmd *command) count(key string) int { return cmd.number(cmd.get(key)) }

func (cmd *command) duration(key string) time.Duration { return cmd.span(cmd.get(key)) }

func (cmd *command) dollars() float64 {
	dollars, err := strconv.ParseFloat("0"+cmd.get("dollars"), 64)
	cmd.check(err)
	return dollars
}

func (w *world) number(text string) int {
	n, err := strconv.Atoi("0" + text)
	w.check(err)
	return n
}

func (w *world) span(text string) time.Duration {
	d, err := time.ParseDuration("0" + text)
	w.check(err)
	return d
}

func (w *world) check(err error) {
	if err != nil {
		w.fatalf("%v", err)
	}
}

func (w *world) fatalf(format string, args ...any) {
	w.t.Fatalf(w.pos+": "+format+"\nThe output so far:\n%s", append(args, w.out)...)
}
