package toolbox

import (
	"encoding/json"
	"maps"
	"slices"
)

// without returns a tool's schema with one argument taken out, since Baton fills that in and the model must not see it.
func without(raw json.RawMessage, arg string) json.RawMessage {
	var root object
	if json.Unmarshal(raw, &root) != nil || root == nil {
		return raw
	}
	if properties, ok := root["properties"].(object); ok {
		maps.DeleteFunc(properties, func(name string, _ any) bool { return name == arg })
	}
	if required, ok := root["required"].([]any); ok {
		root["required"] = slices.DeleteFunc(required, func(name any) bool { return name == arg })
	}
	return encode(root)
}

// with sets one argument, whatever the model wrote for it, and leaves the others' text as it is.
func with(args json.RawMessage, arg, value string) json.RawMessage {
	fields := map[string]json.RawMessage{}
	_ = json.Unmarshal(args, &fields) // They have been checked to be an object.
	fields[arg] = encode(value)
	return encode(fields)
}
