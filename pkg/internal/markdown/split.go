// Package markdown prepares a model's text for Slack. It is pure.
package markdown

import (
	"strings"
	"unicode/utf8"
)

// Split cuts text into parts of at most limit bytes, at paragraph, line or word ends where it can.
func Split(text string, limit int) []string {
	var parts []string
	for len(text) > limit {
		cut := limit
		for !utf8.RuneStart(text[cut]) {
			cut--
		}
		for _, sep := range []string{"\n\n", "\n", " "} {
			if i := strings.LastIndex(text[:cut], sep); i > limit/2 {
				cut = i + len(sep)
				break
			}
		}
		parts, text = append(parts, text[:cut]), text[cut:]
	}
	return append(parts, text)
}
