package markdown

import "strings"

// block is the fenced code or the table that a line is in. The zero value is prose.
type block struct {
	// margin is what stands before each line of the code in a list or a quote.
	margin, fence, info string
	// header is a table's first two lines.
	header string
}

// after returns the block that is open after a line.
func (b block) after(previous, line string) block {
	if b.fence != "" {
		if b.endsAt(line) {
			return block{}
		}
		return b
	}
	if opened, ok := openFence(line); ok {
		return opened
	}
	switch {
	case !strings.Contains(line, "|"):
		return block{}
	case b.header == "" && strings.Contains(previous, "|") && isTableRule(line):
		return block{header: previous + "\n" + line + "\n"}
	}
	return b
}

// isTableRule reports whether a line could be the one under a table's header, such as "|---|:-:|".
func isTableRule(line string) bool {
	return strings.Contains(line, "-") && strings.Trim(line, "|-: \t\r") == ""
}

func openFence(line string) (block, bool) {
	rest := strings.TrimLeft(line, " \t>")
	margin := line[:len(line)-len(rest)]
	if bullet, item, ok := strings.Cut(rest, " "); ok && isBullet(bullet) {
		item = strings.TrimLeft(item, " ")
		margin += strings.Repeat(" ", len(rest)-len(item))
		rest = item
	}
	if !strings.HasPrefix(rest, "```") && !strings.HasPrefix(rest, "~~~") {
		return block{}, false
	}
	info := strings.TrimLeft(rest, rest[:1])
	// A line that starts with backticks and has more of them later is inline code.
	isFence := rest[0] == '~' || !strings.Contains(info, "`")
	return block{margin: margin, fence: rest[:len(rest)-len(info)], info: info}, isFence
}

func isBullet(word string) bool {
	mark := strings.TrimLeft(word, "0123456789")
	if mark == word {
		return word == "-" || word == "*" || word == "+"
	}
	return mark == "." || mark == ")"
}

func (b block) quoted() bool { return strings.Contains(b.margin, ">") }

func (b block) endsAt(line string) bool {
	rest := strings.TrimLeft(line, " \t")
	if b.quoted() {
		if !strings.HasPrefix(rest, ">") {
			return true
		}
		rest = strings.TrimLeft(rest, " \t>")
	}
	indentedAsCode := len(line)-len(rest) >= len(b.margin)+4
	onlyFence := strings.HasPrefix(rest, b.fence) && strings.TrimSpace(strings.TrimLeft(rest, b.fence[:1])) == ""
	return onlyFence && !indentedAsCode
}

// closingSize is the room that a part needs to close the block. It is 0 for a fence so long that repeating it
// would crowd out the text.
func (b block) closingSize(limit int) int {
	if size := len(b.margin) + len(b.fence) + 1; b.fence != "" && size <= limit/6 {
		return size
	}
	return 0
}

// close ends a part that was cut inside the block.
func (b block) close(part string, limit int) string {
	if b.closingSize(limit) == 0 {
		return strings.TrimRight(part, "\r\n")
	}
	return strings.TrimSuffix(part, "\n") + "\n" + b.margin + b.fence
}

// resume returns what the next part must start with, and the text that follows that.
func (b block) resume(text string, limit int) (lead, rest string) {
	fits := func(s string) bool { return fit(s, limit/3) == len(s) }
	if b.closingSize(limit) == 0 {
		text = strings.TrimLeft(text, "\r\n")
		row, _, _ := strings.Cut(text[:min(len(text), limit)], "\n")
		if fits(b.header) && strings.Contains(row, "|") {
			return b.header, text
		}
		return "", text
	}
	if !b.quoted() {
		// The list that indented the code does not go on in the next message.
		text = b.dedent(text)
		b.margin = ""
	}
	lead = b.margin + b.fence + b.info + "\n"
	if !fits(lead) {
		lead = b.margin + b.fence + "\n"
	}
	return lead, text
}

// dedent takes the margin off the lines that are left of the block.
func (b block) dedent(text string) string {
	if b.margin == "" {
		return text
	}
	var out strings.Builder
	for line := range strings.Lines(text) {
		text = text[len(line):]
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		out.WriteString(line[min(indent, len(b.margin)):])
		if b.endsAt(line) {
			break
		}
	}
	return out.String() + text
}
