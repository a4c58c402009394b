package toolbox

import (
	"encoding/json"
	"maps"
	"slices"
)

// withoutArgument takes one argument out of a tool's schema, since Baton fills it in and the model must not see it.
func withoutArgument(raw json.RawMessage, arg string) json.RawMessage {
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

// withArgument sets one argument, whatever the model wrote for it, and leaves the others' text as it is.
func withArgument(args json.RawMessage, arg, value string) json.RawMessage {
	fields := map[string]json.RawMessage{}
	_ = json.Unmarshal(args, &fields) // Vetting has checked that the arguments are an object.
	fields[arg] = encode(value)
	return encode(fields)
}
