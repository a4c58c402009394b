package deploy

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const (
	page   = "<PageTopic>"
	ticket = "<TicketTopic>"
)

// series names a metric as CloudWatch does: its namespace, its name and all its dimensions.
type series string

func seriesOf(namespace, name string, dimensions []string) series {
	return series(namespace + " " + name + " " + strings.Join(slices.Sorted(slices.Values(dimensions)), ","))
}

func (s series) custom() bool { return !strings.HasPrefix(string(s), "AWS/") }

// samples holds what CloudWatch would take from some log lines.
type samples map[series][]float64

// parseMetrics reads the embedded metric format. The stack's name becomes the template's.
func parseMetrics(t *testing.T, output, stack string) samples {
	t.Helper()
	found := samples{}
	for line := range strings.Lines(output) {
		var record value
		if json.Unmarshal([]byte(line), &record.v) != nil || record.at("_aws", "Timestamp").number() == 0 {
			continue
		}
		for _, d := range record.at("_aws", "CloudWatchMetrics").list() {
			for _, set := range d.at("Dimensions").list() {
				var dimensions []string
				for _, key := range set.strings() {
					dimensions = append(dimensions, key+"="+strings.Replace(record.at(key).String(), stack, "<stack>", 1))
				}
				for _, m := range d.at("Metrics").list() {
					name := m.at("Name").String()
					n, ok := record.at(name).v.(float64)
					if !ok {
						t.Errorf("no value for %s in %s", name, line)
					}
					s := seriesOf(d.at("Namespace").String(), name, dimensions)
					found[s] = append(found[s], n)
				}
			}
		}
	}
	return found
}

type input struct {
	series    series
	statistic string
}

type alarm struct {
	value
	name, topic string
	// expression is over the ids of the inputs.
	expression string
	inputs     map[string]input
}

func inputOf(metric, statistic value) input {
	var dimensions []string
	for _, d := range metric.at("Dimensions").list() {
		dimensions = append(dimensions, d.at("Name").String()+"="+d.at("Value").String())
	}
	return input{seriesOf(metric.at("Namespace").String(), metric.at("MetricName").String(), dimensions), statistic.String()}
}

func (tp template) alarms(t *testing.T) []alarm {
	t.Helper()
	var alarms []alarm
	for _, id := range tp.ofType("AWS::CloudWatch::Alarm") {
		p := tp.properties(id)
		a := alarm{
			value: p, name: strings.TrimPrefix(p.at("AlarmName").String(), "<stack>-"),
			topic: strings.Join(p.at("AlarmActions").strings(), ","), inputs: map[string]input{},
		}
		if p.at("Metrics").v == nil {
			a.expression, a.inputs["m"] = "m", inputOf(p, p.at("Statistic"))
		}
		for _, m := range p.at("Metrics").list() {
			if stat := m.at("MetricStat"); stat.v != nil {
				a.inputs[m.at("Id").String()] = inputOf(stat.at("Metric"), stat.at("Stat"))
			} else {
				a.expression = m.at("Expression").String()
			}
		}
		alarms = append(alarms, a)
	}
	if len(alarms) == 0 {
		t.Fatal("the template has no alarms")
	}
	return alarms
}

// fires says whether the alarm would fire if each of its periods held these samples.
func (a alarm) fires(t *testing.T, s samples) bool {
	t.Helper()
	values := map[string]float64{}
	for id, in := range a.inputs {
		for _, n := range s[in.series] {
			switch in.statistic {
			case "Sum":
				values[id] += n
			case "Maximum":
				values[id] = max(values[id], n)
			default:
				t.Fatalf("%s: these tests do not know the statistic %q", a.name, in.statistic)
			}
		}
	}
	if len(values) == 0 {
		return a.at("TreatMissingData").String() == "breaching"
	}
	// Metric math is close enough to Go for its parser.
	tree, err := parser.ParseExpr(strings.NewReplacer(" AND ", " && ", "\n", " ").Replace(a.expression))
	if err != nil {
		t.Fatalf("%s: %v", a.name, err)
	}
	got, threshold := a.evaluate(t, tree, values), a.at("Threshold").number()
	fires, known := map[string]bool{
		"GreaterThanOrEqualToThreshold": got >= threshold, "LessThanThreshold": got < threshold,
	}[a.at("ComparisonOperator").String()]
	if !known {
		t.Fatalf("%s: these tests do not know its comparison", a.name)
	}
	return fires
}

func (a alarm) evaluate(t *testing.T, e ast.Expr, values map[string]float64) float64 {
	eval := func(e ast.Expr) float64 { return a.evaluate(t, e, values) }
	truth := map[bool]float64{true: 1}
	switch e := e.(type) {
	case *ast.BasicLit:
		if n, err := strconv.ParseFloat(e.Value, 64); err == nil {
			return n
		}
	case *ast.Ident:
		if n, ok := values[e.Name]; ok {
			return n
		}
		t.Fatalf("%s uses %s, which may have no data, without FILL", a.name, e.Name)
	case *ast.BinaryExpr:
		x, y := eval(e.X), eval(e.Y)
		results := map[token.Token]float64{
			token.ADD: x + y, token.GTR: truth[x > y], token.GEQ: truth[x >= y], token.LAND: truth[x != 0 && y != 0],
		}
		if n, ok := results[e.Op]; ok {
			return n
		}
	case *ast.CallExpr:
		switch e.Fun.(*ast.Ident).Name {
		case "FILL":
			id := e.Args[0].(*ast.Ident).Name
			if n, ok := values[id]; ok {
				return n
			} else if _, ok := a.inputs[id]; ok {
				return eval(e.Args[1])
			}
		case "IF":
			if eval(e.Args[0]) != 0 {
				return eval(e.Args[1])
			}
			return eval(e.Args[2])
		}
	}
	t.Fatalf("%s: these tests cannot work out column %d of %s", a.name, e.Pos(), a.expression)
	return 0
}

// firing lists the alarms that the samples would fire, by topic.
func (tp template) firing(t *testing.T, s samples) map[string][]string {
	t.Helper()
	fired := map[string][]string{}
	for _, a := range tp.alarms(t) {
		if a.fires(t, s) {
			fired[a.topic] = append(fired[a.topic], a.name)
		}
	}
	return fired
}
