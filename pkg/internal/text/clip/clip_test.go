package clip

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestClipping(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{Prefix("aäb", 2), "a"},
		{Prefix("aäb", 3), "aä"},
		{Prefix("ä", 1), ""},
		{Prefix("a", -1), ""},
		{Prefix("\x80\x80\x80\x80\x80\x80", 5), "\x80\x80\x80\x80\x80"},
		{End("abcdef", 6), "abcdef"},
		{End("abcdef", 5), "ab…"},
		{Middle("ab"+strings.Repeat("-", 30)+"yz", 22), "ab […left out…] yz"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}

func TestEveryLimitGivesWholeCharacters(t *testing.T) {
	text := strings.Repeat("aä€😀", 10)
	for n := 20; n <= len(text); n++ {
		for _, got := range []string{Prefix(text, n), End(text, n), Middle(text, n)} {
			if len(got) > n || !utf8.ValidString(got) {
				t.Errorf("%d bytes gave %q", n, got)
			}
		}
	}
}
