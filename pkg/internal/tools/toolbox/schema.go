package toolbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
)

const maxSchemaBytes = 64_000

type object = map[string]any

// schema is a tool's JSON Schema, in the two forms that are needed.
type schema struct {
	// offered is what every provider accepts.
	offered  json.RawMessage
	resolved *jsonschema.Resolved
}

// compiled holds the schemas of Go tools, which are few and never change, for a process that makes many toolboxes.
var compiled sync.Map

func compileOnce(raw json.RawMessage) (*schema, error) {
	if s, ok := compiled.Load(string(raw)); ok {
		return s.(*schema), nil
	}
	s, err := compile(raw)
	if err == nil {
		compiled.Store(string(raw), s)
	}
	return s, err
}

// compile reads a schema. Its error completes "its schema …".
func compile(raw json.RawMessage) (*schema, error) {
	if len(raw) > maxSchemaBytes {
		return nil, fmt.Errorf("is over %d bytes", maxSchemaBytes)
	}
	root := object{}
	if string(raw) != "null" && json.Unmarshal(raw, &root) != nil || root == nil || root["type"] != nil && root["type"] != "object" {
		return nil, errors.New(`is not a JSON Schema with "type": "object"`)
	}
	s := &schema{offered: offered(root)}
	if version, _ := root["$schema"].(string); strings.Contains(version, "/draft-0") {
		root["$schema"] = "http://json-schema.org/draft-07/schema#"
	} else { // The validator knows two versions, and refuses every value under any other.
		delete(root, "$schema")
	}
	var parsed jsonschema.Schema
	err := (&inspection{root: root, refs: map[string]bool{}}).inspect(root)
	if err == nil {
		err = json.Unmarshal(encode(root), &parsed)
	}
	if err == nil {
		s.resolved, err = parsed.Resolve(nil) // With no loader, a $ref fetches nothing.
	}
	if err != nil {
		return nil, fmt.Errorf("cannot be compiled: %w", err)
	}
	return s, nil
}

// encode writes decoded JSON again, which cannot fail. Keys come out sorted, so the prompt's prefix is stable.
func encode(v any) json.RawMessage {
	data, _ := json.Marshal(v)
	return data
}

// offered fits a schema's top level to the providers, which want an object with properties, and no alternatives.
func offered(root object) json.RawMessage {
	out, moved := maps.Clone(root), object{}
	delete(out, "$schema")
	out["type"] = "object"
	if out["properties"] == nil {
		out["properties"] = object{}
	}
	for _, key := range []string{"allOf", "anyOf", "oneOf", "not", "enum"} {
		if v, ok := out[key]; ok {
			moved[key] = v
			delete(out, key)
		}
	}
	if len(moved) > 0 {
		description, _ := out["description"].(string)
		out["description"] = strings.TrimSpace(description + " The arguments must also satisfy: " + string(encode(moved)))
	}
	return encode(out)
}

// inspection finds what the validator would let through and a provider refuse, or the validator choke on.
type inspection struct {
	root object
	// refs is false for a $ref that is being followed, and true for one that is known to end.
	refs map[string]bool
}

// inPlace lists the subschemas that apply to the same value as their parent.
func inPlace(node object) []object {
	return slices.Concat(under(node, "allOf", "anyOf", "oneOf", "not", "if", "then", "else"), named(node, "dependentSchemas", "dependencies"))
}

func (in *inspection) inspect(node object) error {
	types, _ := node["type"].([]any)
	if one, ok := node["type"].(string); ok {
		types = []any{one}
	}
	for _, t := range types {
		if name, _ := t.(string); !slices.Contains([]string{"object", "array", "string", "number", "integer", "boolean", "null"}, name) {
			return fmt.Errorf("%v is not a type", t)
		}
	}
	if pattern, ok := node["pattern"].(string); ok {
		if _, err := regexp.Compile(pattern); err != nil { // Go has no lookahead, so the tool must check this one itself.
			delete(node, "pattern")
		}
	}
	if err := in.ends(node); err != nil {
		return err
	}
	for _, child := range slices.Concat(inPlace(node), named(node, "properties", "patternProperties", "$defs", "definitions"),
		under(node, "items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "additionalProperties",
			"unevaluatedProperties", "propertyNames", "contentSchema")) {
		if _, scoped := child["$id"]; scoped && strings.Contains(string(encode(child)), `"$ref"`) {
			return errors.New("a $ref below an inner $id is not supported")
		}
		if err := in.inspect(child); err != nil {
			return err
		}
	}
	return nil
}

// ends checks that following $refs comes to an end. A loop would overflow the validator's stack, which kills the process.
func (in *inspection) ends(node object) error {
	if _, ok := node["$dynamicRef"]; ok {
		return errors.New("$dynamicRef is not supported")
	}
	if ref, ok := node["$ref"].(string); ok {
		switch known, met := in.refs[ref]; {
		case met && !known:
			return fmt.Errorf("$ref %q leads back to itself", ref)
		case !met:
			in.refs[ref] = false
			target, err := in.follow(ref)
			if err == nil {
				err = in.ends(target)
			}
			if err != nil {
				return err
			}
			in.refs[ref] = true
		}
	}
	for _, child := range inPlace(node) {
		if err := in.ends(child); err != nil {
			return err
		}
	}
	return nil
}

// follow returns what a $ref points at. That is nil for a boolean schema, or for nothing, which the validator reports.
func (in *inspection) follow(ref string) (object, error) {
	pointer, err := url.PathUnescape(ref)
	if err != nil || pointer != "#" && !strings.HasPrefix(pointer, "#/") {
		return nil, fmt.Errorf(`$ref %q is not a pointer into the schema, such as "#/$defs/name"`, ref)
	}
	var at any = in.root
	for _, step := range strings.Split(pointer, "/")[1:] {
		list, _ := at.([]any)
		node, _ := at.(object)
		at = node[strings.NewReplacer("~1", "/", "~0", "~").Replace(step)]
		if i, err := strconv.Atoi(step); err == nil && 0 <= i && i < len(list) {
			at = list[i]
		}
	}
	node, _ := at.(object)
	return node, nil
}

// under collects the subschemas of keywords that hold one, or a list of them.
func under(node object, keywords ...string) (found []object) {
	for _, keyword := range keywords {
		list, _ := node[keyword].([]any)
		for _, v := range slices.Concat(list, []any{node[keyword]}) {
			if child, ok := v.(object); ok {
				found = append(found, child)
			}
		}
	}
	return found
}

// named collects the subschemas of keywords that hold them by name.
func named(node object, keywords ...string) (found []object) {
	for _, keyword := range keywords {
		byName, _ := node[keyword].(object)
		found = append(found, under(byName, slices.Sorted(maps.Keys(byName))...)...)
	}
	return found
}
