package deploy

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/baton-agent/baton/pkg/batontest"
)

// byTheClock is the alarm whose metric is real time, which says more about the test's machine than about the code.
const byTheClock = "SlowAcks"

// TestScenarios holds each scenario against the alarms and the roles, and then the template against them all.
func TestScenarios(t *testing.T) {
	t.Parallel()
	var (
		mu      sync.Mutex
		made    []call
		emitted = map[series]bool{}
		ran     int
	)
	t.Cleanup(func() {
		if ran == len(scenarios) { // Otherwise one failed, or -run chose some.
			checkUsed(t, made)
			checkAlarmsTried(t, emitted)
		}
	})
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			d := newStack(t).ready()
			found := s.play(d)
			mu.Lock()
			defer mu.Unlock()
			made, ran = append(made, d.calls.list()...), ran+1
			for series := range found {
				emitted[series] = true
			}
		})
	}
}

func (s scenario) play(d *deployment) samples {
	t := d.t
	if !s.stopped {
		d.beat()
	}
	s.run(d)
	checkAllowed(t, d.calls.list())
	checkLogs(t, d.output.String())
	found := parseMetrics(t, d.output.String(), stackName)
	fired := d.tp.firing(t, found)
	for topic, want := range map[string][]string{page: s.page, ticket: s.ticket} {
		if got := slices.DeleteFunc(fired[topic], func(name string) bool { return name == byTheClock }); !slices.Equal(got, want) {
			t.Errorf("%s got %v, want %v. The metrics: %v", topic, got, want, found)
		}
	}
	return found
}

func checkAlarmsTried(t *testing.T, emitted map[series]bool) {
	for _, a := range loadTemplate(t, nil).alarms(t) {
		custom := false
		for _, in := range a.inputs {
			custom = custom || in.series.custom()
			if in.series.custom() && !emitted[in.series] {
				t.Errorf("%s watches %s, which no scenario emits", a.name, in.series)
			}
		}
		fires := func(s scenario) bool { return slices.Contains(slices.Concat(s.page, s.ticket), a.name) }
		if custom && a.name != byTheClock && !slices.ContainsFunc(scenarios, fires) {
			t.Errorf("no scenario fires %s", a.name)
		}
	}
}

func checkLogs(t *testing.T, output string) {
	t.Helper()
	ids := map[string][]string{
		"delivered": {"request", "conversation"}, "slice began": {"request", "conversation"}, "logged": {"request", "conversation"},
		"turn failed": {"request", "conversation", "turn", "ref"}, "turn blocked": {"request", "conversation", "turn", "ref"},
	}
	for line := range strings.Lines(output) {
		var record value
		if err := json.Unmarshal([]byte(line), &record.v); err != nil {
			t.Errorf("a log line is not JSON: %s", line)
		}
		for _, text := range []string{private, batontest.SlackToken, batontest.SlackSigningSecret} {
			if strings.Contains(line, text) {
				t.Errorf("a log line holds %q: %s", text, line)
			}
		}
		for _, id := range ids[record.at("msg").String()] {
			if record.at(id).String() == "" {
				t.Errorf("a log line has no %s: %s", id, line)
			}
		}
	}
}

func TestEveryMetricAndAlarmIsShown(t *testing.T) {
	tp := loadTemplate(t, everyOption)
	var body value
	if err := json.Unmarshal([]byte(tp.properties("Dashboard").at("DashboardBody").String()), &body.v); err != nil {
		t.Fatalf("the dashboard: %v", err)
	}
	var declared, shown, alarms []string
	for _, m := range regexp.MustCompile(`Name = "(\w+)"`).FindAllStringSubmatch(readFile(t, "pkg/internal/metrics/metrics.go"), -1) {
		declared = append(declared, "Baton "+m[1]+" Stack <stack>")
		if !strings.Contains(readFile(t, "specs/runbook.md"), "| `"+m[1]+"` |") {
			t.Errorf("specs/runbook.md has no row for the metric %s", m[1])
		}
	}
	for _, widget := range body.at("widgets").list() {
		alarms = append(alarms, widget.at("properties", "alarms").strings()...)
		for _, m := range widget.at("properties", "metrics").list() {
			if name := strings.Join(m.strings()[:4], " "); series(name).custom() {
				shown = append(shown, name)
			}
		}
	}
	slices.Sort(declared)
	if shown = slices.Compact(slices.Sorted(slices.Values(shown))); !slices.Equal(shown, declared) {
		t.Errorf("the dashboard shows\n%q\nand the code declares\n%q", shown, declared)
	}
	for _, id := range tp.ofType("AWS::CloudWatch::Alarm") {
		if !slices.Contains(alarms, "<"+id+".Arn>") {
			t.Errorf("the dashboard does not show %s", id)
		}
	}
}
