// This file keeps text from notifying people whom it should not.

package render

import (
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

// openers are the ways in which a mention of many people begins. One person's begins with "<@".
var openers = [...]string{"<!here", "<!channel", "<!everyone", "<!group", "<!subteam"}

// longestMention is more than any opener, or any mention of a user by id.
const longestMention = 32

// allowed returns the mention at the start of s, if it is exactly that of a pingable user.
func allowed(s string, pingable []string) (mention string) {
	if rest, ok := strings.CutPrefix(s[:min(len(s), longestMention)], "<@"); ok {
		if id, _, closed := strings.Cut(rest, ">"); closed && slices.Contains(pingable, id) {
			return s[:len(id)+len("<@>")]
		}
	}
	return ""
}

// opens reports whether s starts with what Slack may read as a mention.
func opens(s string) bool {
	if len(s) > 2 && s[1] == '@' {
		return s[2] > ' '
	}
	return slices.ContainsFunc(openers[:], func(o string) bool { return len(s) >= len(o) && strings.EqualFold(s[:len(o)], o) })
}

// forbidden returns the offsets of the mentions that must not notify.
func forbidden(s string, pingable []string) []int {
	var offsets []int
	for i := range len(s) {
		if s[i] == '<' && opens(s[i:]) && allowed(s[i:], pingable) == "" {
			offsets = append(offsets, i)
		}
	}
	return offsets
}

// escapeAt turns the "<" at each offset into an entity, which Slack shows as "<" and does not read again.
func escapeAt(s string, offsets []int) string {
	var b strings.Builder
	from := 0
	for _, i := range offsets {
		b.WriteString(s[from:i] + "&lt;")
		from = i + 1
	}
	return b.String() + s[from:]
}

// Markdown makes Markdown mention nobody but the pingable users. It still looks the same. Code is left byte for
// byte, since Slack does not look for mentions in the code of Markdown, and would show an entity there as typed.
func Markdown(s string, pingable []string) string {
	offsets := outsideCode(s, forbidden(s, pingable))
	if len(offsets) == 0 {
		return s
	}
	s = escapeAt(s, offsets)
	// An escape can change what is code. Then nothing is trusted to be.
	if rest := forbidden(s, pingable); len(outsideCode(s, rest)) > 0 {
		return escapeAt(s, rest)
	}
	return s
}

func parse(source []byte) ast.Node {
	return goldmark.New(goldmark.WithExtensions(extension.Table, extension.Strikethrough)).Parser().Parse(text.NewReader(source))
}

// outsideCode drops the offsets that lie in a code span or a fenced block. Indented code is not trusted, since
// chat dialects of Markdown often lack it.
func outsideCode(s string, offsets []int) []int {
	if len(offsets) == 0 || !strings.ContainsAny(s, "`~") {
		return offsets
	}
	code := make([]bool, len(s))
	mark := func(segment text.Segment) {
		for i := segment.Start; i < segment.Stop; i++ {
			code[i] = true
		}
	}
	var walk func(ast.Node)
	walk = func(n ast.Node) {
		if t, ok := n.(*ast.Text); ok && n.Parent().Kind() == ast.KindCodeSpan {
			mark(t.Segment)
		} else if n.Kind() == ast.KindFencedCodeBlock {
			for i := range n.Lines().Len() {
				mark(n.Lines().At(i))
			}
		}
		for child := n.FirstChild(); child != nil; child = child.NextSibling() {
			walk(child)
		}
	}
	walk(parse([]byte(s)))
	return slices.DeleteFunc(slices.Clone(offsets), func(i int) bool { return code[i] })
}

// SafePrefix returns the start of a Markdown text that is still being written, as far as it is safe to show whatever
// follows. It stops before a forbidden mention, since only the whole text says whether that is code, and before
// what may become one. So it is always a prefix of what [Markdown] makes of the whole.
func SafePrefix(s string, pingable []string) string {
	if offsets := forbidden(s, pingable); len(offsets) > 0 {
		return s[:offsets[0]]
	}
	i := strings.LastIndexByte(s, '<')
	if i < 0 {
		return s
	}
	tail := strings.ToLower(s[i:])
	if tail == "<@" || slices.ContainsFunc(openers[:], func(o string) bool { return strings.HasPrefix(o, tail) }) {
		return s[:i]
	}
	return s
}

// Text escapes text for a message's text field or for mrkdwn, where Slack finds mentions even in code.
// It looks the same, and mentions nobody but the pingable users.
func Text(s string, pingable []string) string {
	var b strings.Builder
	for i := 0; i < len(s); i++ {
		switch mention := allowed(s[i:], pingable); {
		case mention != "":
			b.WriteString(mention)
			i += len(mention) - 1
		case s[i] == '<':
			b.WriteString("&lt;")
		case s[i] == '>':
			b.WriteString("&gt;")
		case s[i] == '&':
			b.WriteString("&amp;")
		default:
			b.WriteByte(s[i])
		}
	}
	return b.String()
}

// Label is for a title, where Slack does not say whether it reads mentions or entities. It changes only the "<" of
// a mention, into a character that looks like it.
func Label(s string) string {
	for _, i := range slices.Backward(forbidden(s, nil)) {
		s = s[:i] + "‹" + s[i+1:]
	}
	return s
}
