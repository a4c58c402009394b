// Package tokens holds the one rule by which Baton estimates tokens that no model has counted.
package tokens

// BytesPerToken is a rough figure for English and JSON. Each model counts in its own way.
const BytesPerToken = 4
