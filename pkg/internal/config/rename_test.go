package config

import (
	"strings"
	"testing"
)

func TestAFormerNameHasOneSuccessor(t *testing.T) {
	for agents, want := range map[string]string{
		"a: {renamed_from: old}":                           "",
		"a: {renamed_from: [older, old]}":                  "",
		"a: {renamed_from: old}, old: {}":                  "is still an agent of this file",
		"a: {renamed_from: old}, b: {renamed_from: [old]}": "is already in agents.a.renamed_from",
		"a: {renamed_from: 'old, older'}":                  "is not a valid name",
	} {
		c, err := Parse("agent.yaml", []byte("agents: {default: {}, "+agents+"}"))
		switch {
		case want != "" && (err == nil || !strings.Contains(err.Error(), want)):
			t.Errorf("%s: got %v, want %q", agents, err, want)
		case want == "" && (err != nil || c.Successor("old") != "a" || c.Successor("never") != ""):
			t.Errorf("%s: a is not the successor of old alone: %v", agents, err)
		}
	}
}
