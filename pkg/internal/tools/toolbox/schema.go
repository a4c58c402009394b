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

// compile reads a schema. Its error is shown after the words "its schema".
func compile(raw json.RawMessage) (*schema, error) {
	if len(raw) > maxSchemaBytes {
		return nil, fmt.Errorf("is over %d bytes", maxSchemaBytes)
	}
	root, ok := decodeRoot(raw)
	if !ok {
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

// decodeRoot reports false unless the schema is one for an object. A null schema takes any object.
func decodeRoot(raw json.RawMessage) (object, bool) {
	root := object{}
	if string(raw) == "null" {
		return root, true
	}
	if json.Unmarshal(raw, &root) != nil || root == nil {
		return nil, false
	}
	return root, root["type"] == nil || root["type"] == "object"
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
		out["description"] = strings.TrimSpace(description +
			" The arguments must also satisfy: " + string(encode(moved)))
	}
	return encode(out)
}

// inspection looks for what the validator accepts and a provider refuses, and for what would crash the validator.
type inspection struct {
	root object
	// refs is false for a $ref that is being followed, and true for one that is known to have no loop.
	refs map[string]bool
}

// sameValueSubschemas lists the subschemas that apply to the same value as their parent.
func sameValueSubschemas(node object) []object {
	return slices.Concat(subschemasAt(node, "allOf", "anyOf", "oneOf", "not", "if", "then", "else"),
		subschemasByName(node, "dependentSchemas", "dependencies"))
}

// children lists all of a schema's direct subschemas.
func children(node object) []object {
	return slices.Concat(
		sameValueSubschemas(node),
		subschemasByName(node, "properties", "patternProperties", "$defs", "definitions"),
		subschemasAt(node, "items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "additionalProperties",
			"unevaluatedProperties", "propertyNames", "contentSchema"),
	)
}

var typeNames = []string{"object", "array", "string", "number", "integer", "boolean", "null"}

func (in *inspection) inspect(node object) error {
	types, _ := node["type"].([]any)
	if one, ok := node["type"].(string); ok {
		types = []any{one}
	}
	for _, t := range types {
		if name, _ := t.(string); !slices.Contains(typeNames, name) {
			return fmt.Errorf("%v is not a type", t)
		}
	}
	if pattern, ok := node["pattern"].(string); ok {
		// Go has no lookahead, so the tool must check this one itself.
		if _, err := regexp.Compile(pattern); err != nil {
			delete(node, "pattern")
		}
	}
	if err := in.checkRefs(node); err != nil {
		return err
	}
	for _, child := range children(node) {
		if _, hasID := child["$id"]; hasID && strings.Contains(string(encode(child)), `"$ref"`) {
			return errors.New("a $ref below an inner $id is not supported")
		}
		if err := in.inspect(child); err != nil {
			return err
		}
	}
	return nil
}

// checkRefs checks that no $ref leads back to itself. A loop would overflow the validator's stack, which kills the
// process.
func (in *inspection) checkRefs(node object) error {
	if _, ok := node["$dynamicRef"]; ok {
		return errors.New("$dynamicRef is not supported")
	}
	if ref, ok := node["$ref"].(string); ok {
		known, met := in.refs[ref]
		switch {
		case met && !known:
			return fmt.Errorf("$ref %q leads back to itself", ref)
		case !met:
			in.refs[ref] = false
			target, err := in.follow(ref)
			if err == nil {
				err = in.checkRefs(target)
			}
			if err != nil {
				return err
			}
			in.refs[ref] = true
		}
	}
	for _, child := range sameValueSubschemas(node) {
		if err := in.checkRefs(child); err != nil {
			return err
		}
	}
	return nil
}

// follow returns what a $ref points at. That is nil for a boolean schema, or for nothing, which the validator reports.
func (in *inspection) follow(ref string) (object, error) {
	pointer, err := url.PathUnescape(ref)
	isPointer := pointer == "#" || strings.HasPrefix(pointer, "#/")
	if err != nil || !isPointer {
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

// subschemasAt collects the subschemas of keywords that hold one, or a list of them.
func subschemasAt(node object, keywords ...string) (found []object) {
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

// subschemasByName collects the subschemas of keywords that hold them by name.
func subschemasByName(node object, keywords ...string) (found []object) {
	for _, keyword := range keywords {
		byName, _ := node[keyword].(object)
		found = append(found, subschemasAt(byName, slices.Sorted(maps.Keys(byName))...)...)
	}
	return found
}
