package render_test

import (
	"bytes"
	"html"
	"regexp"
	"strings"
	"testing"

	"github.com/baton-agent/baton/pkg/internal/surface/slack/render"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	htmlrenderer "github.com/yuin/goldmark/renderer/html"
)

var (
	pingable = []string{"U1"}
	mention  = regexp.MustCompile(`<(!(here|channel|everyone|subteam\^\w+)|@\w+)[|>]`)
)

// pings reports whether s has a mention other than the allowed one.
func pings(s string) bool { return mention.MatchString(strings.ReplaceAll(s, "<@U1>", "-")) }

var unaltered = []string{
	"if a < b && b > c, <b>see</b> <https://example.com/?a=1&b=2> or <#C1> & write to me@here.com",
	"> <!DOCTYPE html> <!-- note --> @here, tags <@ array",
	"thanks <@U1>",
	"Send `<!here>` or ``<@U2> ` x``",
	"```sh\ncurl -d '{\"text\": \"<!channel>\"}'\n```",
	"1. Step\n   ~~~\n   <@U2>\n   ~~~",
}

var altered = map[string]string{
	"<!here> <!channel|all> <!EVERYONE> <!subteam^S1>": "&lt;!here> &lt;!channel|all> &lt;!EVERYONE> &lt;!subteam^S1>",
	"<@U2> <@U12> <@U1|<!here>>":                       "&lt;@U2> &lt;@U12> &lt;@U1|&lt;!here>>",
	"`<@U2>` <@U2>":                                    "`<@U2>` &lt;@U2>",
	"`never closed <!here>":                            "`never closed &lt;!here>",
	"\\`<!here>`":                                      "\\`&lt;!here>`",
	"`a\n\n<!here>`":                                   "`a\n\n&lt;!here>`",
	"- ```\n<!here>\n```":                              "- ```\n&lt;!here>\n```",
	"``` <!here>\n```":                                 "``` &lt;!here>\n```",
	"a|b\n-|-\n`x|<!here>`":                            "a|b\n-|-\n`x|&lt;!here>`",
	"    <!here>":                                      "    &lt;!here>",
	// The first escape frees a backtick, which pairs with the one that protected the second mention.
	"a <!HERE `> `<@U2>`": "a &lt;!HERE `> `&lt;@U2>`",
}

func TestMarkdown(t *testing.T) {
	for _, s := range unaltered {
		if got := render.Markdown(s, pingable); got != s {
			t.Errorf("%q was changed to %q", s, got)
		}
	}
	for s, want := range altered {
		if got := render.Markdown(s, pingable); got != want {
			t.Errorf("%q: got %q, want %q", s, got, want)
		}
	}
}

func TestSafePrefix(t *testing.T) {
	for s, want := range map[string]string{
		"a < b": "a < b", "a <": "a ", "a <!cha": "a ", "a <!DOC": "a <!DOC", "a <@": "a ",
		"hi <@U1": "hi ", "hi <@U1> there": "hi <@U1> there", "`<!here>` and more": "`",
	} {
		if got := render.SafePrefix(s, pingable); got != want {
			t.Errorf("%q: got %q, want %q", s, got, want)
		}
	}
}

func TestMrkdwn(t *testing.T) {
	for s, want := range map[string]string{
		"## Title\n**bold**, *slanted*, ~~gone~~ and `a<b`": "*Title*\n\n*bold*, _slanted_, ~gone~ and `a&lt;b`",
		"- one\n- two\n\n3. three\n4. four":                 "• one\n• two\n\n3. three\n4. four",
		"[docs](https://example.com/?a=1&b=2)":              "<https://example.com/?a=1&amp;b=2|docs>",
		"[all](!channel) &lt;!here&gt; <@U2> <@U1>":         "all &lt;!here&gt; &lt;@U2&gt; <@U1>",
		"```go\nx := \"<!here>\"\n```":                      "```\nx := \"&lt;!here&gt;\"\n```",
		"> a\n> b\n\nx|y\n-|-\n1|2":                         "> a\n> b\n\nx | y\n1 | 2",
	} {
		if got := render.Mrkdwn(s, pingable); got != want {
			t.Errorf("%q: got %q, want %q", s, got, want)
		}
	}
}

// FuzzPings checks every path. For Markdown it renders HTML, and looks for a mention outside the code.
func FuzzPings(f *testing.F) {
	for _, s := range unaltered {
		f.Add(s, uint8(9))
	}
	for s := range altered {
		f.Add(s, uint8(4))
	}
	renderer := goldmark.New(goldmark.WithExtensions(extension.Table), goldmark.WithRendererOptions(htmlrenderer.WithUnsafe()))
	code := regexp.MustCompile(`(?s)<code.*?</code>`)
	f.Fuzz(func(t *testing.T, s string, cut uint8) {
		safe := render.Markdown(s, pingable)
		if strings.ReplaceAll(safe, "&lt;", "<") != strings.ReplaceAll(s, "&lt;", "<") {
			t.Errorf("Markdown changed more than a bracket: %q", safe)
		}
		var page bytes.Buffer
		// Without its entities and backslashes, whatever is rendered as a mention was written as one.
		if err := renderer.Convert([]byte(strings.ReplaceAll(safe, "&", "%")), &page); err != nil {
			t.Fatal(err)
		}
		if pings(safe) && !strings.Contains(s, `\`) && pings(html.UnescapeString(code.ReplaceAllString(page.String(), "-"))) {
			t.Errorf("Markdown pings: %q", safe)
		}
		prefix := render.SafePrefix(s[:min(int(cut), len(s))], pingable)
		if pings(prefix) || !strings.HasPrefix(safe, prefix) {
			t.Errorf("SafePrefix gave %q, and the whole is %q", prefix, safe)
		}
		for _, got := range []string{render.Text(s, pingable), render.Mrkdwn(s, pingable), render.Label(s)} {
			if pings(got) {
				t.Errorf("%q pings", got)
			}
		}
		if got := strings.NewReplacer("&lt;", "<", "&gt;", ">", "&amp;", "&").Replace(render.Text(s, pingable)); got != s {
			t.Errorf("Text is shown as %q", got)
		}
	})
}
