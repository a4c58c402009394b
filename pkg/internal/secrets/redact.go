package secrets

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Redacted stands where a secret was.
const Redacted = "[redacted]"

const (
	// minSecret keeps a value such as "1" from blanking out ordinary text.
	minSecret = 6
	// maxKnown bounds the memory of a long-lived process that sees many rotating tokens.
	maxKnown = 512
)

// credentials matches secrets that we never held, such as a part of a key that a provider echoes.
var credentials = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b(?:xox[a-z]-|xapp-|sk-|gh[pousr]_|github_pat_)[\w*.-]{8,}` +
		`|\b(?:AKIA|ASIA)[A-Z0-9]{16}\b|(?i:bearer) +[\w.~+/=-]{12,}`)
})

// Remember adds a secret that came from elsewhere to those that are redacted.
func (v *Vault) Remember(secret string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if len(secret) < minSecret || slices.Contains(v.known, secret) {
		return
	}
	if len(v.known) == maxKnown {
		v.known = v.known[1:]
	}
	v.known = append(v.known, secret)
}

// RedactKnown removes the secrets that the vault has handed out, and changes nothing else. It suits content.
func (v *Vault) RedactKnown(text string) string {
	v.mu.RLock()
	var found []string
	for _, secret := range v.known {
		if strings.Contains(text, secret) {
			found = append(found, secret)
		}
	}
	v.mu.RUnlock()
	// Longest first, or a secret that contains another would be left in part.
	slices.SortFunc(found, func(a, b string) int { return len(b) - len(a) })
	for _, secret := range found {
		text = strings.ReplaceAll(text, secret, Redacted)
	}
	return text
}

// RedactUnfinished is RedactKnown for text that is still being written. It leaves out an end that may begin a secret.
func (v *Vault) RedactUnfinished(text string) string {
	text = v.RedactKnown(text)
	v.mu.RLock()
	defer v.mu.RUnlock()
	end := len(text)
	for _, secret := range v.known {
		for i := max(len(text)-len(secret), 0); i < end; i++ {
			if strings.HasPrefix(secret, text[i:]) {
				end = i
			}
		}
	}
	return text[:end]
}

// Redact also removes whatever looks like a credential. It suits errors and logs.
func (v *Vault) Redact(text string) string {
	return credentials().ReplaceAllString(v.RedactKnown(text), Redacted)
}
