package conversation

import "unicode/utf8"

// prefix returns at most n bytes of text, and only whole characters.
func prefix(text string, n int) string {
	if len(text) <= n {
		return text
	}
	for end := n; end > n-utf8.UTFMax && end > 0; end-- {
		if utf8.RuneStart(text[end]) {
			return text[:end]
		}
	}
	return text[:n]
}

// shorten cuts text to about n bytes, and shows that it did.
func shorten(text string, n int) string {
	if len(text) <= n {
		return text
	}
	return prefix(text, n) + "…"
}
