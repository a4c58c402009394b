package toolbox_test

import (
	"strings"
	"testing"

	"github.com/baton-agent/baton/pkg/internal/testing/mcptest"
)

func withSchema(t *testing.T, keywords string) *rig {
	s := withEchoes(mcptest.Start(t, nil), "fine")
	s.Add("a", `{"type": "object", `+keywords+`}`, mcptest.Echo)
	return openOps(t, s, allOn)
}

func TestABadSchemaCostsOnlyItsTool(t *testing.T) {
	for keywords, want := range map[string]string{
		`"required": "x"`:                               "cannot be compiled",
		`"properties": {"x": {"type": "text"}}`:         "text is not a type",
		`"properties": {"x": {"$ref": "#/$defs/none"}}`: "cannot be compiled",
		`"properties": {"x": {"$ref": "other.json"}}`:   "not a pointer into the schema",
		`"$ref": "#"`: "leads back to itself",
		`"allOf": [{"not": {"$ref": "#/allOf/0"}}]`:               "leads back to itself",
		`"$defs": {"a/b": {"anyOf": [{"$ref": "#/$defs/a~1b"}]}}`: "leads back to itself",
		`"$dynamicAnchor": "a", "$dynamicRef": "#a"`:              "not supported",
		`"items": {"$id": "urn:x", "allOf": [{"$ref": "#"}]}`:     "not supported",
		`"title": "` + strings.Repeat("x", 64_000) + `"`:          "is over 64000 bytes",
	} {
		r := withSchema(t, keywords)
		names, _ := r.offered()
		equal(t, "offered", names, []string{"ops_fine"})
		contains(t, r.vet("ops_a", `{"x": 1}`).Refusal, want)
	}
}

func TestAwkwardSchemasStillCheck(t *testing.T) {
	for _, c := range []struct{ keywords, good, bad string }{
		{`"$schema": "http://json-schema.org/draft-04/schema#", "required": ["x"]`, `{"x": 1}`, `{}`},
		{`"$schema": "https://json-schema.org/draft/2019-09/schema", "required": ["x"]`, `{"x": 1}`, `{}`},
		{`"properties": {"x": {"type": "string", "pattern": "^(?!a)"}}`, `{"x": "b"}`, `{"x": 1}`},
		{`"properties": {"pattern": {"pattern": "^b"}}`, `{"pattern": "b"}`, `{"pattern": "a"}`},
		{`"properties": {"child": {"$ref": "#"}}`, `{"child": {"child": {}}}`, `{"child": {"child": 1}}`},
		{`"oneOf": [{"required": ["x"]}, {"required": ["y"]}]`, `{"x": 1}`, `{"x": 1, "y": 1}`},
	} {
		if r := withSchema(t, c.keywords); r.vet("ops_a", c.good).Refusal != "" || r.vet("ops_a", c.bad).Refusal == "" {
			t.Errorf("%s: good gave %+v, and bad %+v", c.keywords, r.vet("ops_a", c.good), r.vet("ops_a", c.bad))
		}
	}
}

func TestTheOfferedSchemaSuitsEveryProvider(t *testing.T) {
	tools, _ := withSchema(t, `"anyOf": [{"required": ["x"]}]`).Offer(t.Context(), actor)
	equal(t, "schema", string(tools[2].Schema),
		`{"description":"The arguments must also satisfy: {\"anyOf\":[{\"required\":[\"x\"]}]}","properties":{},"type":"object"}`)
	contains(t, tools[2].Description, "ops")
}
