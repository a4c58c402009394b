package page

import (
	"regexp"
	"strconv"
	"strings"
)

// node is a piece of formatted text. The browser gets a tree of these and never HTML, so nothing that a person or a
// model wrote is parsed as markup there. A node without a kind is bare text.
type node struct {
	Kind string `json:"kind,omitempty"`
	Text string `json:"text,omitempty"`
	// URL is a link's, and Number is a list's first or a date's Unix time.
	URL      string `json:"url,omitempty"`
	Number   int64  `json:"number,omitempty"`
	Children []node `json:"children,omitempty"`
}

// link returns a link, or only its label if the URL is not http or https.
func link(url string, label []node) []node {
	if !strings.HasPrefix(url, "https://") && !strings.HasPrefix(url, "http://") {
		return label
	}
	return []node{{Kind: "link", URL: url, Children: label}}
}

func mention(user string) node { return node{Kind: "mention", Text: "@" + nameOf(user)} }

// Slack escapes these three characters and no others.
var (
	slackEscape   = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	slackUnescape = strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">")
)

var (
	mrkdwnToken = regexp.MustCompile("(?s)```.+?```|`[^`\n]+`|<[^<>\n]+>|\\B\\*[^*\n]+\\*\\B|\\b_[^_\n]+_\\b|\\B~[^~\n]+~\\B")
	mrkdwnKinds = map[byte]string{'*': "strong", '_': "emphasis", '~': "struck"}
)

// mrkdwn reads Slack's own dialect, in which people write and cards are drawn.
func mrkdwn(source string) []node {
	return splitAt(mrkdwnToken, source, slackUnescape.Replace, func(token string) []node {
		inner := token[1 : len(token)-1]
		switch {
		case strings.HasPrefix(token, "```"):
			return []node{{Kind: "codeBlock", Text: slackUnescape.Replace(strings.Trim(token[3:len(token)-3], "\n"))}}
		case token[0] == '`':
			return []node{{Kind: "code", Text: slackUnescape.Replace(inner)}}
		case token[0] == '<':
			return bracketed(inner)
		}
		return []node{{Kind: mrkdwnKinds[token[0]], Children: mrkdwn(inner)}}
	})
}

// splitAt turns each match into nodes, and what lies between into text.
func splitAt(pattern *regexp.Regexp, source string, unescape func(string) string, read func(string) []node) (nodes []node) {
	from := 0
	textUpTo := func(end int) {
		if end > from {
			nodes = append(nodes, node{Text: unescape(source[from:end])})
		}
	}
	for _, match := range pattern.FindAllStringIndex(source, -1) {
		textUpTo(match[0])
		nodes = append(nodes, read(source[match[0]:match[1]])...)
		from = match[1]
	}
	textUpTo(len(source))
	return nodes
}

// bracketed reads what stands between < and >: a mention, a date or a link.
func bracketed(inner string) []node {
	target, label, labelled := strings.Cut(slackUnescape.Replace(inner), "|")
	if user, ok := strings.CutPrefix(target, "@"); ok {
		return []node{mention(user)}
	}
	if group, ok := strings.CutPrefix(target, "!subteam^"); ok {
		return []node{mention(group)}
	}
	if date, ok := strings.CutPrefix(target, "!date^"); ok {
		seconds, _, _ := strings.Cut(date, "^")
		if at, err := strconv.ParseInt(seconds, 10, 40); err == nil {
			return []node{{Kind: "date", Number: at, Text: label}}
		}
	}
	if !labelled {
		label = target
	}
	if nodes := link(target, []node{{Text: label}}); nodes[0].Kind != "" {
		return nodes
	}
	return []node{{Text: "<" + slackUnescape.Replace(inner) + ">"}}
}
