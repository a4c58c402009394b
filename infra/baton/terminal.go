package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/baton-agent/baton/pkg/ops"
)

// prose is [plain] for text that keeps its lines, and the joiners that emoji and some scripts need.
func prose(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsGraphic(r), r == '\n', r == '\t', unicode.Is(unicode.Join_Control, r):
			return r
		case r == '\r':
			return -1
		}
		return unicode.ReplacementChar
	}, text)
}

// escaped writes control and invisible characters as JSON escapes, so JSON text keeps its meaning.
func escaped(text string) string {
	var b strings.Builder
	for _, r := range text {
		if r == '\n' || unicode.IsGraphic(r) && !unicode.Is(unicode.Variation_Selector, r) {
			b.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&b, `\u%04x`, unit)
		}
	}
	return b.String()
}

// jsonWriter escapes the C1 controls and direction marks that encoding/json lets through. Each write is a whole value.
type jsonWriter struct{ io.Writer }

func (w jsonWriter) Write(p []byte) (int, error) {
	_, err := io.WriteString(w.Writer, escaped(string(p)))
	return len(p), err
}

// brief is one line of at most n characters.
func brief(text string, n int) string {
	runes := []rune(strings.Join(strings.Fields(plain(text)), " "))
	if len(runes) > n {
		return string(runes[:n-1]) + "…"
	}
	return string(runes)
}

// printTable prints rows below a header of tab-separated names.
func printTable(w io.Writer, header string, rows [][]string) error {
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(out, header)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = cmp.Or(plain(cell), "-")
		}
		fmt.Fprintln(out, strings.Join(row, "\t"))
	}
	return out.Flush()
}

// printList prints a list as JSON or as a table. In place of an empty table, it prints the text none.
func printList[T any](cmd *cobra.Command, asJSON bool, list []T, none, header string, row func(T) []string) error {
	if asJSON {
		return printJSON(cmd, list)
	}
	if len(list) == 0 {
		remark(cmd, "%s", none)
		return nil
	}
	rows := make([][]string, len(list))
	for i, item := range list {
		rows[i] = row(item)
	}
	return printTable(cmd.OutOrStdout(), header, rows)
}

// remark prints to standard error, so that a person sees it and a pipe does not.
func remark(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintln(cmd.ErrOrStderr(), prose(fmt.Sprintf(format, args...)))
}

func clock(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format("2006-01-02 15:04:05Z")
}

func dollars(c ops.Cost) string {
	text := fmt.Sprintf("$%.4f", c.Dollars)
	if c.Assumed {
		text = "~" + text
	}
	switch {
	case !c.Unpriced:
		return text
	case c.Dollars > 0:
		return text + "+"
	}
	return "unpriced"
}

func costWords(c ops.Cost) string {
	if c == (ops.Cost{}) {
		return ""
	}
	return fmt.Sprintf("%d in, %d out, %s",
		c.InputTokens+c.CacheReadTokens+c.CacheWriteTokens, c.OutputTokens, dollars(c))
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// prompter reads what a person types.
type prompter struct {
	cmd   *cobra.Command
	lines *bufio.Scanner
}

func newPrompter(cmd *cobra.Command) *prompter {
	lines := bufio.NewScanner(cmd.InOrStdin())
	lines.Buffer(nil, 2*ops.MaxRequest)
	return &prompter{cmd, lines}
}

// line returns [io.EOF] once the input has ended.
func (p *prompter) line(prompt string) (string, error) {
	fmt.Fprint(p.cmd.ErrOrStderr(), prompt)
	text, err := interruptibly(p.cmd.Context(), func() ([]byte, error) {
		if !p.lines.Scan() {
			return nil, cmp.Or(p.lines.Err(), io.EOF)
		}
		return p.lines.Bytes(), nil
	})
	if err != nil || !isTerminal(p.cmd.InOrStdin()) {
		fmt.Fprintln(p.cmd.ErrOrStderr())
	}
	return strings.TrimSpace(string(text)), err
}

func (p *prompter) yes(question string) (bool, error) {
	for {
		answer, err := p.line(question + " [y/n] ")
		switch {
		case err != nil:
			return false, err
		case strings.EqualFold(answer, "y"), strings.EqualFold(answer, "yes"):
			return true, nil
		case strings.EqualFold(answer, "n"), strings.EqualFold(answer, "no"):
			return false, nil
		}
	}
}

// yesFlag adds --yes, and returns a function that asks before something that cannot be undone.
func yesFlag(cmd *cobra.Command) (agree func(question string) error) {
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask first")
	return func(question string) error {
		if *yes {
			return nil
		}
		agreed, err := newPrompter(cmd).yes(question)
		switch {
		case errors.Is(err, io.EOF):
			return exitError{errors.New("nothing was done, since nobody answered; add --yes"), exitRefused}
		case err == nil && !agreed:
			return exitError{errors.New("nothing was done"), exitRefused}
		default:
			return err
		}
	}
}
