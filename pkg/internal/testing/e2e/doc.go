// Package e2e holds the tests that take a message through the real handlers, mostly on virtual time.
package e2e
