package markdown_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"

	"github.com/baton-agent/baton/pkg/internal/surface/slack/render"
	"github.com/baton-agent/baton/pkg/internal/text/markdown"
)

func TestSplit(t *testing.T) {
	const family, flag, accent = "👩‍👩‍👧", "🇳🇴", "e\u0301"
	for name, tc := range map[string]struct {
		text  string
		limit int
		want  []string
	}{
		"what fits is untouched": {"\n a\n```\nb\n", math.MaxInt, []string{"\n a\n```\nb\n"}},
		"blank":                  {" \n\t", 10, nil},
		"blank in the middle":    {"a" + strings.Repeat("\n", 50) + "b", 10, []string{"a", "b"}},
		"paragraph before line":  {"one two three\n\nfour\nfive six", 22, []string{"one two three", "four\nfive six"}},
		"line before word":       {"one two three\nfour five six", 22, []string{"one two three", "four five six"}},
		"word":                   {"one two three four", 15, []string{"one two three ", "four"}},
		"character":              {"ééééé", 5, []string{"éé", "éé", "é"}},
		"joined emoji":           {family + family, 30, []string{family, family}},
		"flags":                  {flag + flag, 13, []string{flag, flag}},
		"accents":                {accent + accent + accent, 7, []string{accent + accent, accent}},
		"limit below a rune":     {"é😀", 0, []string{"é", "😀"}},
		"room for escapes":       {"<!here> <!here>", 15, []string{"<!here> ", "<!here>"}},
		"code is reopened": {
			"```go\nfirst()\n\tsecond()\n\tthird()\n```\nend", 32,
			[]string{"```go\nfirst()\n\tsecond()\n```", "```go\n\tthird()\n```\nend"},
		},
		"code is kept whole if it can be": {
			"Run this, as root:\n```\nfirst\nsecond\n```", 34,
			[]string{"Run this, as root:", "```\nfirst\nsecond\n```"},
		},
		"a table repeats its header": {
			"a|b\n-|-\none|1\ntwo|2\nthree|3\nfour|4", 26,
			[]string{"a|b\n-|-\none|1\ntwo|2", "a|b\n-|-\nthree|3\nfour|4"},
		},
		"a header stays with its rows": {
			"The numbers are:\na|b\n-|-\none|1\ntwo|2", 26,
			[]string{"The numbers are:", "a|b\n-|-\none|1\ntwo|2"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(tc.want, markdown.Split(tc.text, tc.limit)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

// code returns what a CommonMark parser finds in fenced blocks.
func code(source string) string {
	var found strings.Builder
	root := goldmark.New().Parser().Parse(text.NewReader([]byte(source)))
	_ = ast.Walk(root, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if entering && n.Kind() == ast.KindFencedCodeBlock {
			found.Write(n.Lines().Value([]byte(source)))
		}
		return ast.WalkContinue, nil
	})
	return found.String()
}

func TestSplitKeepsCodeAsCodeAndProseAsProse(t *testing.T) {
	for _, style := range []struct{ open, margin, close, extra string }{
		{"```go", "", "```", "~~~"},
		{"~~~", "", "~~~~", "```"},
		{"````md", "", "````", "```"},
		{"1. Step:\n   ```sh", "   ", "```", ""},
		{"- a\n  - b\n    ```sh", "    ", "```", "  deeper"},
		{"- ```", "  ", "```", "> ```"},
		{"> ```", "> ", "```", "x"},
	} {
		source := "Before.\n\n" + style.open + "\n"
		for i := range 30 {
			source += fmt.Sprintf("%s  line(%d)\n%[1]s%[3]s\n", style.margin, i, style.extra)
		}
		source += style.margin + style.close + "\n\nAfter."
		for limit := 60; limit < 200; limit++ {
			var got string
			for _, part := range markdown.Split(source, limit) {
				got += code(part + "\n\nThis is code only if the part left a fence open.")
			}
			if diff := cmp.Diff(code(source), got); diff != "" {
				t.Fatalf("%q at limit %d:\n%s", style.open, limit, diff)
			}
		}
	}
}

func FuzzSplit(f *testing.F) {
	for _, seed := range []string{
		"", "plain words and more words", strings.Repeat("😀", 40), strings.Repeat("\x80", 90), strings.Repeat("`", 200),
		"```go\n" + strings.Repeat("x", 200) + "\n```", "a|b\n-|-\n" + strings.Repeat("1|2\n", 40), strings.Repeat("<@U&", 60),
		"- ```\r\n" + strings.Repeat("  a\r\n", 40), "```" + strings.Repeat("i", 30) + "\n" + strings.Repeat("<!here>\n", 20),
	} {
		for _, limit := range []uint8{0, 7, 40, 100} {
			f.Add(seed, limit)
		}
	}
	f.Fuzz(func(t *testing.T, source string, size uint8) {
		limit, missing := int(size), strings.Join(strings.Fields(source), "")
		for _, part := range markdown.Split(source, limit) {
			if strings.TrimSpace(part) == "" || utf8.ValidString(source) && !utf8.ValidString(part) {
				t.Fatalf("part %q is blank or has a broken character", part)
			}
			if utf8.RuneCountInString(part) > 1 && (len(render.Markdown(part, nil)) > limit || len(render.Text(part, nil)) > 4*limit) {
				t.Fatalf("part %q is over %d once escaped", part, limit)
			}
			for i := range len(part) {
				missing = strings.TrimPrefix(missing, part[i:i+1])
			}
		}
		if missing != "" {
			t.Fatalf("lost or out of order: %q", missing)
		}
	})
}
