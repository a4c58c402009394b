// Package clip shortens text to a number of bytes, and never cuts inside a character.
package clip

import (
	"strings"
	"unicode/utf8"
)

// Prefix returns at most n bytes of text.
func Prefix(text string, n int) string {
	if len(text) <= n {
		return text
	}
	n = max(n, 0)
	for end := n; end > n-utf8.UTFMax && end >= 0; end-- {
		if utf8.RuneStart(text[end]) {
			return text[:end]
		}
	}
	return text[:n] // It is not UTF-8.
}

// End shortens text to at most n bytes, with an ellipsis in place of its end. The fold uses it for sentences in a
// transcript, so what it returns is part of the stored format.
func End(text string, n int) string {
	const mark = "…"
	if len(text) <= n {
		return text
	}
	return Prefix(text, n-len(mark)) + mark
}

// Middle shortens text to at most n bytes by taking out its middle, and says so there.
func Middle(text string, n int) string {
	const mark = " […left out…] "
	if len(text) <= n {
		return text
	}
	half := max(n-len(mark), 0) / 2
	return Prefix(text, half) + mark + strings.ToValidUTF8(text[len(text)-half:], "")
}
