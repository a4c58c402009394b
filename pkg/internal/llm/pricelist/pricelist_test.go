package pricelist

import (
	"strings"
	"testing"
)

func TestEveryRowIsSound(t *testing.T) {
	sound := func(p Price) bool {
		return p.CacheRead > 0 && p.CacheRead <= p.Input && p.Input <= p.CacheWrite && p.Input < p.Output
	}
	seen := map[[2]string]bool{}
	for line := range strings.Lines(table) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		columns := strings.Split(line, ",")
		service, id := columns[0], columns[1]
		e, found := Find(service, id)
		switch {
		case !found || service != Anthropic && service != OpenAI && service != Bedrock:
			t.Errorf("%s %s cannot be found", service, id)
		case seen[[2]string{service, id}]:
			t.Errorf("%s %s is listed twice", service, id)
		case e.ContextWindow < 100_000 || !sound(e.Price):
			t.Errorf("%s %s has unlikely figures: %+v", service, id, e)
		case e.LongOver > 0 && (!sound(e.LongPrice) || e.LongPrice.Input <= e.Price.Input):
			t.Errorf("%s %s has an unlikely price for long prompts: %+v", service, id, e)
		}
		seen[[2]string{service, id}] = true
	}
}
