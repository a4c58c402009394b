package config

import (
	"strings"
	"testing"
)

func TestAnOriginIsOnlyAnOrigin(t *testing.T) {
	for origin, valid := range map[string]bool{
		"*": true, "https://app.example.com": true, "http://localhost:3000": true,
		"app.example.com": false, "https://app.example.com/": false, "https://*.example.com": false, "null": false,
	} {
		_, err := Parse("agent.yaml", []byte("agents: {default: {}}\napi: {cors_origins: ['"+origin+"']}"))
		if refused := err != nil && strings.Contains(err.Error(), "is not an origin"); refused == valid || valid && err != nil {
			t.Errorf("%s: %v", origin, err)
		}
	}
}
