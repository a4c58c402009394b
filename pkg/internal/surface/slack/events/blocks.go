package events

import (
	"cmp"
	"strings"
)

// blockText returns the words in blocks. It goes by field names, so a type that it has never met keeps its text.
func blockText(blocks []any, richText bool) string {
	var texts []string
	for _, block := range blocks {
		if object, _ := block.(map[string]any); richText || object["type"] != "rich_text" {
			texts = append(texts, words(block))
		}
	}
	return lines(texts...)
}

func words(node any) string {
	switch node := node.(type) {
	case string:
		return node
	case []any:
		return join(node, "\n")
	case map[string]any:
		return objectWords(node)
	}
	return ""
}

func join(nodes any, separator string) string {
	list, _ := nodes.([]any)
	texts := make([]string, len(list))
	for i, node := range list {
		texts[i] = words(node)
	}
	return strings.Join(texts, separator)
}

func objectWords(o map[string]any) string {
	field := func(name string) string { return words(o[name]) }
	switch field("type") {
	case "text":
		return field("text")
	case "mrkdwn":
		return unescape.Replace(field("text"))
	case "user":
		return "<@" + field("user_id") + ">"
	case "channel":
		return "<#" + field("channel_id") + ">"
	case "usergroup":
		return "<!subteam^" + field("usergroup_id") + ">"
	case "broadcast":
		return "@" + field("range")
	case "emoji":
		return ":" + field("name") + ":"
	case "date":
		return field("fallback")
	case "link", "button":
		if field("url") == "" {
			return "[" + field("text") + "]"
		}
		return "[" + cmp.Or(field("text"), "link") + "](" + field("url") + ")"
	case "image":
		return "[Image: " + field("alt_text") + "]"
	case "rich_text_section":
		return join(o["elements"], "")
	case "rich_text_quote":
		return "> " + strings.ReplaceAll(join(o["elements"], ""), "\n", "\n> ")
	case "rich_text_preformatted":
		return "```\n" + join(o["elements"], "") + "\n```"
	case "rich_text_list":
		return "- " + join(o["elements"], "\n- ")
	case "table":
		rows, _ := o["rows"].([]any)
		texts := make([]string, len(rows))
		for i, row := range rows {
			texts[i] = join(row, " | ")
		}
		return lines(texts...)
	}
	return lines(field("title"), field("text"), field("fields"), field("elements"), field("accessory"))
}
