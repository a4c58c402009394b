package world

import (
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/baton-agent/baton/pkg/internal/metrics"
)

// output is what CloudWatch would get.
type output struct {
	mu    sync.Mutex
	lines []string
}

func (o *output) add(line []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.lines = append(o.lines, string(line))
}

func (o *output) all() []string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.lines)
}

// tail returns the last log lines, for a test that failed.
func (o *output) tail() string {
	lines := slices.DeleteFunc(o.all(), func(line string) bool {
		return strings.Contains(line, `"_aws"`) || strings.Contains(line, `"msg":"ignored"`)
	})
	return "\n" + strings.Join(lines[max(len(lines)-40, 0):], "")
}

// Output returns every log line and metric so far.
func (w *World) Output() string { return strings.Join(w.output.all(), "") }

// Metric returns the sum of a metric's values.
func (w *World) Metric(name metrics.Name) (sum int) {
	for _, line := range w.output.all() {
		var fields map[string]any
		if strings.Contains(line, `"`+string(name)+`"`) && json.Unmarshal([]byte(line), &fields) == nil {
			value, _ := fields[string(name)].(float64)
			sum += int(value)
		}
	}
	return sum
}
