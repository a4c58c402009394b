package page

import (
	"fmt"
	"strings"
	"testing"
)

// outline writes a tree as kind[...], with bare text in quotes.
func outline(nodes []node) string {
	var parts []string
	for _, n := range nodes {
		inner := outline(n.Children)
		if n.Text != "" {
			inner = "'" + n.Text + "'"
		}
		switch {
		case n.URL != "":
			inner = n.URL + " " + inner
		case n.Number != 0:
			inner = fmt.Sprint(n.Number, " ", inner)
		}
		if n.Kind != "" {
			inner = n.Kind + "[" + inner + "]"
		}
		parts = append(parts, inner)
	}
	return strings.Join(parts, "")
}

func TestMarkdown(t *testing.T) {
	for source, want := range map[string]string{
		"**a** *b* ~~c~~ `<d>`":       "paragraph[strong['a']' 'emphasis['b']' 'struck['c']' 'code['<d>']]",
		"# a\n\n> b\n\n---":           "heading['a']quote[paragraph['b']]rule[]",
		"3. a\n4. b\n\n- c":           "numbers[3 item['a']item['b']]bullets[item['c']]",
		"|a|\n|-|\n|b|":               "table[headRow[cell['a']]row[cell['b']]]",
		"```html\n<b>&lt;\n```":       "codeBlock['<b>&lt;']",
		"<@U0YOU> &lt;@U0YOU> \\*":    "paragraph[mention['@Developer']' <@U0YOU> *']",
		"[a](https://a.test/)":        "paragraph[link[https://a.test/ 'a']]",
		"https://a.test/":             "paragraph[link[https://a.test/ 'https://a.test/']]",
		"![a](https://a.test/a.png)":  "paragraph[link[https://a.test/a.png 'Image: ''a']]",
		"[a](javascript:alert(1))":    "paragraph['a']",
		"[a](/page/api/kill)":         "paragraph['a']",
		"<javascript:alert(1)>":       "paragraph['javascript:alert(1)']",
		"<script>\nalert(1)</script>": "paragraph['<script>\nalert(1)</script>']",
		"a <img src=x onerror=f()>":   "paragraph['a ''<img src=x onerror=f()>']",
	} {
		if got := outline(markdown(source)); got != want {
			t.Errorf("%q\n got %s\nwant %s", source, got, want)
		}
	}
}

func TestMrkdwn(t *testing.T) {
	for source, want := range map[string]string{
		"*a _b_* ~c~":                    "strong['a 'emphasis['b']]' 'struck['c']",
		"a_b_c 2*3*4":                    "'a_b_c 2*3*4'",
		"`*a* &lt;` ```\nb\n```":         "code['*a* <']' 'codeBlock['b']",
		"<@U0BATON> <!subteam^S1>":       "mention['@Baton']' 'mention['@S1']",
		"&lt;@U0BATON&gt; &amp;lt;":      "'<@U0BATON> &lt;'",
		"<!date^60^{time}|at one>":       "date[60 'at one']",
		"<https://a.test/?a&amp;b|here>": "link[https://a.test/?a&b 'here']",
		"<javascript:alert(1)|here>":     "'<javascript:alert(1)|here>'",
		"<img src=x onerror=f()>":        "'<img src=x onerror=f()>'",
	} {
		if got := outline(mrkdwn(source)); got != want {
			t.Errorf("%q\n got %s\nwant %s", source, got, want)
		}
	}
}

// FuzzMarkup holds that no text makes a link that leaves the web, or a tree too deep for the browser.
func FuzzMarkup(f *testing.F) {
	for _, seed := range []string{
		strings.Repeat(">", 500) + " a", "[a]( JAVASCRIPT:f())", "<data:text/html,a|b>", "``` `", "*_~a~_*", "<>",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		var check func(nodes []node, depth int)
		check = func(nodes []node, depth int) {
			for _, n := range nodes {
				if n.URL != "" && !strings.HasPrefix(n.URL, "http://") && !strings.HasPrefix(n.URL, "https://") || depth > maxDepth+1 {
					t.Fatalf("%+v at depth %d", n, depth)
				}
				check(n.Children, depth+1)
			}
		}
		check(markdown(source), 0)
		check(mrkdwn(source), 0)
	})
}
