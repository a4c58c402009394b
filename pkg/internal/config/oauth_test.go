package config

import (
	"slices"
	"strings"
	"testing"
)

func TestOAuthProblems(t *testing.T) {
	const personal = `url: "https://crm.example.com/mcp", auth: oauth, `
	for keys, want := range map[string]string{
		`url: "https://crm.example.com", oauth: {client_id: a}`:   "oauth has no effect",
		`url: "http://crm.example.com", auth: oauth`:              "url would carry people's tokens in the clear",
		`url: "https://crm.example.com/${KEY}", auth: oauth`:      "url cannot hold a secret",
		`url: "https://me:pw@crm.example.com", auth: oauth`:       "url cannot hold a secret",
		personal + `headers: {authorization: "Bearer ${T}"}`:      "authorization is each person's own",
		personal + `oauth: {issuer: "http://auth.example.com"}`:   "issuer is not an HTTPS URL",
		personal + `oauth: {client_id: "${ID}"}`:                  "client_id cannot hold a secret",
		personal + `oauth: {client_secret: "${S}"}`:               "add client_id",
		personal + `oauth: {client_id: a, client_secret: "${S}"}`: "add issuer",
		personal + `oauth: {scopes: ["read write"]}`:              "is not one scope",
	} {
		_, err := Parse("agent.yaml", []byte("agents: {default: {mcp: {crm: {"+keys+"}}}}"))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", keys, err, want)
		}
	}
}

func TestTheSignInExampleLoads(t *testing.T) {
	_, rest, _ := strings.Cut(repoFile(t, "specs/signin.md"), "```yaml\n")
	example, _, _ := strings.Cut(rest, "```")
	if got := mustParse(t, example).Secrets(); !slices.Equal(got, []string{"WIKI_CLIENT_SECRET"}) {
		t.Errorf("it needs the secrets %v", got)
	}
}
