// Package pricelist holds the list prices and context windows of well-known models, as they stood on one day.
package pricelist

import (
	_ "embed"
	"fmt"
	"strconv"
	"strings"
)

// Date is the day on which prices.csv was last brought up to date.
const Date = "2026-12-26"

//go:embed prices.csv
var table string

// The services whose models are listed.
const (
	Anthropic = "anthropic"
	OpenAI    = "openai"
	Bedrock   = "bedrock"
)

// Price is in dollars for a million tokens.
type Price struct{ Input, Output, CacheRead, CacheWrite float64 }

// Entry is what the list says of one model.
type Entry struct {
	ContextWindow int
	Price         Price
	// LongPrice holds for the whole of a call whose prompt has over LongOver tokens. LongOver is zero for one price.
	LongOver  int
	LongPrice Price
}

// PriceFor returns the price of a call whose prompt has so many tokens, cached ones included.
func (e Entry) PriceFor(promptTokens int) Price {
	if e.LongOver > 0 && promptTokens > e.LongOver {
		return e.LongPrice
	}
	return e.Price
}

// Find returns a model's entry. The whole id must match, since a longer name can be a far more expensive model.
func Find(service, id string) (Entry, bool) {
	if service == Bedrock && strings.HasPrefix(id, "arn:") {
		_, id, _ = strings.Cut(id, "/") // The ARN of a model, or of one of AWS's profiles, ends in its id.
	}
	if strings.Contains(id, ",") {
		return Entry{}, false
	}
	// Searching the text is quicker than building a map, which every cold start would pay for.
	_, rest, found := strings.Cut(table, "\n"+service+","+id+",")
	if !found {
		return Entry{}, false
	}
	figures, _, _ := strings.Cut(rest, "\n")
	return parse(figures), true
}

// parse reads a row from its third column on. It panics on a bad row, which the package's test finds first.
func parse(figures string) Entry {
	var n []float64
	for column := range strings.SplitSeq(figures, ",") {
		figure, err := strconv.ParseFloat(strings.TrimSpace(column), 64)
		if err != nil {
			panic(fmt.Sprintf("pricelist: the row that ends in %q: %v", figures, err))
		}
		n = append(n, figure)
	}
	e := Entry{ContextWindow: int(n[0]), Price: Price{n[1], n[2], n[3], n[4]}}
	if len(n) > 5 {
		e.LongOver = int(n[5])
		e.LongPrice = Price{n[6], n[7], n[8], n[9]}
	}
	return e
}
