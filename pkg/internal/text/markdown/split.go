// Package markdown cuts a model's text into messages of a limited size. It is pure.
package markdown

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Split cuts text into parts of at most limit bytes: between paragraphs if it can, else between lines, words or
// characters. A code block that is cut is closed and opened again, and a table repeats its header.
//
// Text that fits comes back as it is, and blank text gives no parts. A part still fits the limit once its mentions
// are escaped, and four times the limit once all of it is. Only a single character may be over the limit.
func Split(text string, limit int) []string {
	var parts []string
	add := func(part string) {
		if strings.TrimSpace(part) != "" {
			parts = append(parts, part)
		}
	}
	limit = max(limit, 1)
	for lead := ""; text != ""; {
		// Working on a window keeps the cost linear.
		window := lead + text[:min(len(text), min(limit, len(text))+utf8.UTFMax)]
		if fit(window, limit) == len(window) {
			add(window)
			break
		}
		c := bestCut(window, len(lead), limit)
		add(c.within.close(window[:c.at], limit))
		lead, text = c.within.resume(text[c.at-len(lead):], limit)
	}
	return parts
}

// fit returns how many bytes of s fit in a budget, counting what escaping may add.
func fit(s string, budget int) int {
	for i := range len(s) {
		switch {
		case s[i] == '<' && i+1 < len(s) && (s[i+1] == '!' || s[i+1] == '@'):
			budget -= len("&lt;")
		case s[i] == '&':
			budget -= 2
		default:
			budget--
		}
		if budget < 0 {
			return i
		}
	}
	return len(s)
}

// cut is a place to end a part, and the block that it is in.
type cut struct {
	at     int
	within block
}

// bestCut chooses where to cut a window that does not fit. The cut is always after from, so that Split makes progress.
func bestCut(window string, from, limit int) cut {
	end := fit(window, limit)
	// These are the last places found to cut: after a paragraph, after a line of prose, and inside code or a table.
	var paragraph, line, inner cut
	var within block
	start, room := 0, end
	for previous := ""; ; {
		current, _, whole := strings.Cut(window[start:], "\n")
		next := within.after(previous, current)
		nextRoom := end - next.closingSize(limit)
		at := start + len(current) + 1
		if !whole || at > nextRoom {
			break
		}
		opened := next != within && next != block{}
		if opened && next.header != "" && line.at == start {
			line.at -= len(previous) + 1 // That was the header, which stays with its table.
		}
		within = next
		previous = current
		start = at
		room = nextRoom
		switch {
		case opened:
		case within != block{}:
			inner = cut{at, within}
		case strings.TrimSpace(current) == "":
			paragraph = cut{at: at}
		default:
			line = cut{at: at}
		}
	}
	for _, c := range []cut{paragraph, line, inner} {
		if c.at > max(from, end/2) {
			return c
		}
	}
	// A short part is better than a broken row or line of code.
	if c := max(paragraph.at, line.at, inner.at); within != (block{}) && c > from {
		if c == inner.at {
			return inner
		}
		return cut{at: c}
	}
	start = max(start, from)
	at := start + cutLine(window[start:], room-start)
	if at > room && start > from { // Not one more character fits, and there is progress without it.
		at = start
	}
	return cut{at, within}
}

// cutLine cuts within a line, after at most room bytes but at least one character.
func cutLine(s string, room int) int {
	_, first := utf8.DecodeRuneInString(s)
	// These are the last places found to cut: before a word, before a visible character, and before any code point.
	word, glyph, char := 0, 0, first
	var previous rune
	flags := 0
	for i, r := range s {
		if i > room {
			break
		}
		// What follows a cut starts a line, where a backtick or a tilde could become a fence.
		if i > 0 && !joins(previous, r, flags) && r != '`' && r != '~' {
			glyph = i
			if previous == ' ' && r != ' ' {
				word = i
			}
		}
		if unicode.Is(unicode.Regional_Indicator, r) {
			flags++
		} else {
			flags = 0
		}
		previous = r
		char = max(i, first)
	}
	for _, at := range []int{word, glyph} {
		if at > 0 && at >= room/2 {
			return at
		}
	}
	return char
}

// joins reports whether r is shown as one character with what precedes it: an accent, a skin tone, a joined emoji or
// the second half of a flag. Flags counts the regional indicators just before r.
func joins(previous, r rune, flags int) bool {
	const joiner = '\u200d'
	if r < utf8.RuneSelf {
		return false
	}
	skinTone := r >= 0x1F3FB && r <= 0x1F3FF
	endsFlag := flags%2 == 1 && unicode.Is(unicode.Regional_Indicator, r)
	return previous == joiner || r == joiner || unicode.IsMark(r) || skinTone || endsFlag
}
