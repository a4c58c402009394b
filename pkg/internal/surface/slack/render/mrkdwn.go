package render

import (
	"strconv"
	"strings"

	"github.com/yuin/goldmark/ast"
	gfm "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/util"
)

// Mrkdwn turns Markdown into Slack's own dialect, for the places that take nothing else: App Home and context lines.
// The result mentions nobody but the pingable users, provided that it is sent with verbatim set.
func Mrkdwn(s string, pingable []string) string {
	c := converter{source: []byte(s), pingable: pingable}
	return strings.TrimSpace(c.blocks(parse(c.source), "\n\n"))
}

type converter struct {
	source   []byte
	pingable []string
}

func (c converter) blocks(parent ast.Node, separator string) string {
	var parts []string
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		parts = append(parts, c.block(n, len(parts)))
	}
	return strings.Join(parts, separator)
}

func (c converter) block(n ast.Node, index int) string {
	switch n := n.(type) {
	case *ast.Heading:
		return "*" + c.inlines(n) + "*"
	case *ast.FencedCodeBlock, *ast.CodeBlock:
		return "```\n" + Text(string(n.Lines().Value(c.source)), nil) + "```"
	case *ast.HTMLBlock:
		raw := n.Lines().Value(c.source)
		if n.HasClosure() {
			raw = append(raw, n.ClosureLine.Value(c.source)...)
		}
		return Text(strings.TrimSpace(string(raw)), c.pingable)
	case *ast.Blockquote:
		return "> " + strings.ReplaceAll(c.blocks(n, "\n"), "\n", "\n> ")
	case *ast.List, *gfm.Table:
		return c.blocks(n, "\n")
	case *gfm.TableHeader, *gfm.TableRow:
		return c.blocks(n, " | ")
	case *ast.ListItem:
		bullet := "• "
		if list, ok := n.Parent().(*ast.List); ok && list.IsOrdered() {
			bullet = strconv.Itoa(list.Start+index) + ". "
		}
		return bullet + strings.ReplaceAll(c.blocks(n, "\n"), "\n", "\n    ")
	case *ast.ThematicBreak:
		return "———"
	default:
		return c.inlines(n)
	}
}

func (c converter) inlines(parent ast.Node) string {
	var out, prose strings.Builder
	// The parser cuts prose into pieces, and a mention may span several.
	flush := func() {
		plain := util.ResolveEntityNames(util.ResolveNumericReferences(util.UnescapePunctuations([]byte(prose.String()))))
		out.WriteString(Text(string(plain), c.pingable))
		prose.Reset()
	}
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		t, ok := n.(*ast.Text)
		if !ok {
			flush()
			out.WriteString(c.inline(n))
			continue
		}
		prose.Write(t.Value(c.source))
		if t.SoftLineBreak() || t.HardLineBreak() {
			prose.WriteByte('\n')
		}
	}
	flush()
	return out.String()
}

func (c converter) inline(n ast.Node) string {
	switch n := n.(type) {
	case *ast.Emphasis:
		mark := "_"
		if n.Level > 1 {
			mark = "*"
		}
		return mark + c.inlines(n) + mark
	case *gfm.Strikethrough:
		return "~" + c.inlines(n) + "~"
	case *ast.CodeSpan:
		var code []byte
		for child := n.FirstChild(); child != nil; child = child.NextSibling() {
			if t, ok := child.(*ast.Text); ok {
				code = append(code, t.Value(c.source)...)
			}
		}
		return "`" + Text(string(code), nil) + "`"
	case *ast.Link:
		return link(string(n.Destination), c.inlines(n))
	case *ast.Image:
		return link(string(n.Destination), c.inlines(n))
	case *ast.AutoLink:
		return link(string(n.URL(c.source)), Text(string(n.Label(c.source)), nil))
	case *ast.RawHTML:
		return Text(string(n.Segments.Value(c.source)), nil)
	default:
		return c.inlines(n)
	}
}

// link makes a link only to the web, since in Slack's syntax a destination such as "!channel" is a mention.
func link(url, label string) string {
	if !strings.HasPrefix(url, "https://") && !strings.HasPrefix(url, "http://") || strings.ContainsAny(label, "<>") {
		return label
	}
	return "<" + Text(strings.ReplaceAll(url, "|", "%7C"), nil) + "|" + label + ">"
}
