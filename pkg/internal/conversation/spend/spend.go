// Package spend is the machine that counts what a turn uses, and says when that is too much.
package spend

import "github.com/baton-agent/baton/pkg/model"

// Spend is what model calls used.
type Spend struct {
	model.Usage
	// Dollars is the cost of the calls that have a price.
	Dollars float64 `json:"dollars,omitempty"`
	// Unpriced counts the tokens of the calls that have no price in the config, with cache reads at a tenth.
	Unpriced int `json:"unpriced,omitempty"`
	// Listed and Assumed are the parts of Unpriced that Dollars covers all the same. Listed tokens were charged at a
	// price from Baton's own list, and Assumed ones at the high price that stands in for an unknown one.
	Listed  int `json:"listed,omitempty"`
	Assumed int `json:"assumed,omitempty"`
}

// Add returns the sum.
func (s Spend) Add(other Spend) Spend {
	s.Input += other.Input
	s.Output += other.Output
	s.CacheRead += other.CacheRead
	s.CacheWrite += other.CacheWrite
	s.Dollars += other.Dollars
	s.Unpriced += other.Unpriced
	s.Listed += other.Listed
	s.Assumed += other.Assumed
	return s
}

// Sub returns the difference.
func (s Spend) Sub(other Spend) Spend {
	s.Input -= other.Input
	s.Output -= other.Output
	s.CacheRead -= other.CacheRead
	s.CacheWrite -= other.CacheWrite
	s.Dollars -= other.Dollars
	s.Unpriced -= other.Unpriced
	s.Listed -= other.Listed
	s.Assumed -= other.Assumed
	return s
}

// Exceeds reports whether the spend has reached either cap. A zero cap is off.
func (s Spend) Exceeds(dollars float64, tokens int) bool {
	overDollars := dollars > 0 && s.Dollars >= dollars
	overTokens := tokens > 0 && s.Unpriced >= tokens
	return overDollars || overTokens
}
