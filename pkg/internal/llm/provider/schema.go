package provider

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
)

type object = map[string]any

// fitSchema spells out what JSON Schema implies and some services insist on. One tool's schema would otherwise fail
// the whole request. A schema that lacks nothing is sent as it is, with its keys in order.
func fitSchema(raw json.RawMessage) json.RawMessage {
	var schema object
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	if len(raw) > 0 && decoder.Decode(&schema) != nil {
		return raw // Encoding the request reports it.
	}
	changed := addItems(schema)
	if !changed && schema["type"] != nil && schema["properties"] != nil {
		return raw
	}
	full := object{"type": "object", "properties": object{}}
	maps.DeleteFunc(schema, func(_ string, value any) bool { return value == nil })
	maps.Copy(full, schema)
	return json.RawMessage(encode(full))
}

// addItems gives `"items": {}` to each array that does not say what its items are. It reports whether there was one.
func addItems(schema object) (added bool) {
	types, _ := schema["type"].([]any)
	isArray := schema["type"] == "array" || slices.Contains(types, "array")
	if items := schema["items"]; isArray && (items == nil || items == true) {
		schema["items"] = object{}
		added = true
	}
	children := []any{schema["items"], schema["additionalProperties"]}
	for _, key := range []string{"anyOf", "oneOf", "allOf", "prefixItems"} {
		list, _ := schema[key].([]any)
		children = append(children, list...)
	}
	for _, key := range []string{"properties", "patternProperties", "$defs", "definitions"} {
		named, _ := schema[key].(object)
		children = slices.AppendSeq(children, maps.Values(named))
	}
	for _, child := range children {
		if child, ok := child.(object); ok {
			added = addItems(child) || added
		}
	}
	return added
}
