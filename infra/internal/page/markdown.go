package page

import (
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	gfm "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// maxDepth bounds the tree, which the browser walks by recursion. What lies deeper keeps its text and loses its
// nesting.
const maxDepth = 24

var markdownMention = regexp.MustCompile(`<@[UW][A-Z0-9]+>`)

var containers = map[ast.NodeKind]string{
	ast.KindParagraph: "paragraph", ast.KindHeading: "heading", ast.KindBlockquote: "quote", ast.KindListItem: "item",
	ast.KindThematicBreak: "rule", gfm.KindStrikethrough: "struck",
	gfm.KindTable: "table", gfm.KindTableHeader: "headRow", gfm.KindTableRow: "row", gfm.KindTableCell: "cell",
}

// markdown reads the standard Markdown of a reply.
func markdown(source string) []node {
	parser := goldmark.New(goldmark.WithExtensions(extension.Table, extension.Strikethrough, extension.Linkify)).Parser()
	d := document(source)
	return d.children(parser.Parse(text.NewReader(d)), 0)
}

// document is the source that a syntax tree points into.
type document []byte

func (d document) children(parent ast.Node, depth int) (nodes []node) {
	// The parser cuts prose into pieces, and a mention may span several.
	var prose strings.Builder
	flush := func() {
		nodes = append(nodes, splitAt(markdownMention, prose.String(), unescapeMarkdown, func(token string) []node {
			return []node{mention(token[len("<@") : len(token)-1])}
		})...)
		prose.Reset()
	}
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		t, ok := n.(*ast.Text)
		if !ok {
			flush()
			nodes = append(nodes, d.read(n, depth+1)...)
			continue
		}
		prose.Write(t.Value(d))
		if t.SoftLineBreak() || t.HardLineBreak() {
			prose.WriteByte('\n')
		}
	}
	flush()
	return nodes
}

func unescapeMarkdown(s string) string {
	return string(util.ResolveEntityNames(util.ResolveNumericReferences(util.UnescapePunctuations([]byte(s)))))
}

func (d document) read(n ast.Node, depth int) []node {
	if leaf, ok := d.leaf(n); ok {
		return leaf
	}
	out := node{Kind: containers[n.Kind()], Children: d.children(n, depth)}
	if depth > maxDepth {
		return out.Children
	}
	switch n := n.(type) {
	case *ast.Link:
		return link(string(n.Destination), out.Children)
	case *ast.Image: // Showing it would be a request to wherever the model chose.
		return link(string(n.Destination), append([]node{{Text: "Image: "}}, out.Children...))
	case *ast.Emphasis:
		out.Kind = "emphasis"
		if n.Level > 1 {
			out.Kind = "strong"
		}
	case *ast.List:
		out.Kind = "bullets"
		if n.IsOrdered() {
			out.Kind = "numbers"
			out.Number = int64(n.Start)
		}
	}
	if out.Kind == "" {
		return out.Children
	}
	return []node{out}
}

// leaf reads a node whose content is shown as it was written.
func (d document) leaf(n ast.Node) ([]node, bool) {
	switch n := n.(type) {
	case *ast.FencedCodeBlock, *ast.CodeBlock:
		return []node{{Kind: "codeBlock", Text: strings.TrimSuffix(string(n.Lines().Value(d)), "\n")}}, true
	case *ast.CodeSpan:
		var code []byte
		for child := n.FirstChild(); child != nil; child = child.NextSibling() {
			if t, ok := child.(*ast.Text); ok {
				code = append(code, t.Value(d)...)
			}
		}
		return []node{{Kind: "code", Text: string(code)}}, true
	case *ast.HTMLBlock:
		raw := n.Lines().Value(d)
		if n.HasClosure() {
			raw = append(raw, n.ClosureLine.Value(d)...)
		}
		return []node{{Kind: "paragraph", Text: strings.TrimSpace(string(raw))}}, true
	case *ast.RawHTML:
		return []node{{Text: string(n.Segments.Value(d))}}, true
	case *ast.AutoLink:
		return link(string(n.URL(d)), []node{{Text: string(n.Label(d))}}), true
	}
	return nil, false
}
