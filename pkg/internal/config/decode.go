package config

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	// maxNodes bounds the work that aliases can multiply.
	maxNodes = 100_000
	// maxMerges bounds a chain of "<<" keys, which may be a cycle.
	maxMerges = 10
)

// location is where a value is: "agents.default.limits", and the line of its key.
type location struct {
	path string
	line int
}

// showable matches the keys that a problem may repeat. Anything else may be a secret that was pasted in the wrong
// place.
var showable = regexp.MustCompile(`^(?:[A-Za-z_*.-]{0,40}[0-9]{0,3}[a-z_*.-]{0,20}|[a-z0-9_-]+/[a-z0-9_./:-]{1,100})$`)

func shown(key string) string {
	if showable.MatchString(key) {
		return key
	}
	return "(this key)"
}

// sep joins a path's keys, which may themselves have dots.
const sep = "\x00"

func (p location) to(key string, line int) location { return location{p.path + sep + key, line} }

func (p location) String() string {
	if p.path == "" {
		return "the file"
	}
	keys := strings.Split(p.path, sep)[1:]
	for i, key := range keys {
		keys[i] = shown(key)
	}
	return strings.Join(keys, ".")
}

// decoder fills structs from YAML nodes, and goes on after a mistake so that all are reported at once.
type decoder struct {
	file     string
	problems Problems
	warnings Problems
	nodes    int
	// lines has the line of every key that the file sets.
	lines map[string]int
	// failed has the paths with a problem, so that one mistake is not reported twice.
	failed map[string]bool
}

func newDecoder(file string) *decoder {
	return &decoder{file: file, lines: map[string]int{}, failed: map[string]bool{}}
}

func (d *decoder) fail(at location, format string, args ...any) {
	d.failed[at.path] = true
	d.problems = append(d.problems, Problem{
		File: d.file, Line: at.line, Text: at.String() + " " + fmt.Sprintf(format, args...),
	})
}

// countNode counts a node, and reports whether it may be visited.
func (d *decoder) countNode(at location) bool {
	d.nodes++
	if d.nodes == maxNodes {
		d.fail(location{line: at.line}, "has over %d values once its aliases are expanded; use fewer", maxNodes)
	}
	return d.nodes < maxNodes
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

func (d *decoder) decode(at location, n *yaml.Node, v reflect.Value, tag reflect.StructTag) {
	n = resolve(n)
	d.lines[at.path] = at.line
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	switch v.Kind() {
	case reflect.Struct:
		d.decodeStruct(at, n, v)
	case reflect.Map:
		d.decodeMap(at, n, v)
	case reflect.Slice:
		d.decodeList(at, n, v, tag)
	default:
		if problem := setScalar(n, v, tag); problem != "" {
			d.fail(at, "%s", problem)
		}
		d.warnOfID(at, v.Interface())
	}
}

func (d *decoder) decodeStruct(at location, n *yaml.Node, v reflect.Value) {
	setDefaults(v)
	fields := keysOf(v.Type())
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.Tag.Get("yaml")
	}
	pairs, ok := d.pairs(at, n, "keys ("+strings.Join(names, ", ")+")", 0)
	var meant []string // The keys that were misspelt, which are not reported as missing too.
	for _, p := range pairs {
		i := slices.Index(names, p.key)
		if i < 0 {
			d.fail(p.at, "is not a known key; %s", unknownKeyFix(p.key, names))
			meant = append(meant, Nearest(p.key, names))
			d.failed[at.to(Nearest(p.key, names), 0).path] = true
			continue
		}
		d.decode(p.at, p.value, v.FieldByIndex(fields[i].Index), fields[i].Tag)
	}
	for i, f := range fields {
		_, set := d.lines[at.to(names[i], 0).path]
		missing := ok && !set && !slices.Contains(meant, names[i])
		if missing && f.Tag.Get("required") != "" {
			d.fail(at.to(names[i], at.line), "is missing; add it")
		}
	}
}

func (d *decoder) decodeMap(at location, n *yaml.Node, v reflect.Value) {
	v.Set(reflect.MakeMap(v.Type()))
	pairs, _ := d.pairs(at, n, `"name: value" pairs`, 0)
	for _, p := range pairs {
		key := reflect.ValueOf(p.key).Convert(v.Type().Key())
		value := reflect.New(v.Type().Elem()).Elem()
		if problem := ownProblem(key); problem != "" {
			d.fail(p.at, "%s", problem)
		}
		d.warnOfID(p.at, key.Interface())
		d.decode(p.at, p.value, value, "")
		v.SetMapIndex(key, value)
	}
}

func (d *decoder) decodeList(at location, n *yaml.Node, v reflect.Value, tag reflect.StructTag) {
	if n.Kind == yaml.ScalarNode && !isNull(n) && tag.Get("single") == "true" {
		n = &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{n}}
	}
	if n.Kind != yaml.SequenceNode && !isNull(n) {
		d.fail(at, `must be a list, not %s; write [a, b], or start each item with "- "`, kindOf(n))
		return
	}
	v.Set(reflect.MakeSlice(v.Type(), 0, len(n.Content)))
	for i, item := range n.Content {
		if !d.countNode(at) {
			return
		}
		v.Grow(1)
		v.SetLen(i + 1)
		d.decode(at.to(fmt.Sprint(i), item.Line), item, v.Index(i), tag)
	}
}

type pair struct {
	at    location
	key   string
	value *yaml.Node
}

// pairs lists a mapping's entries, and then those that its "<<" keys bring in.
func (d *decoder) pairs(at location, n *yaml.Node, want string, depth int) (pairs []pair, ok bool) {
	switch {
	case depth > maxMerges:
		d.fail(at, `has "<<" keys over %d deep; remove the cycle`, maxMerges)
		d.nodes = maxNodes
		return nil, false
	case n.Kind != yaml.MappingNode && !isNull(n):
		d.fail(at, `must hold %s, not %s; write each as "key: value", indented below it`, want, kindOf(n))
		return nil, false
	}
	first := map[string]int{}
	var merged []*yaml.Node
	for i := 0; i < len(n.Content); i += 2 {
		if !d.countNode(at) {
			break
		}
		key, value := resolve(n.Content[i]), resolve(n.Content[i+1])
		here := at.to(key.Value, key.Line)
		line, repeated := first[key.Value]
		switch {
		case repeated:
			d.fail(here, "is already set on line %d; keep one of the two", line)
			continue
		case key.ShortTag() != "!!merge":
			pairs = append(pairs, pair{here, key.Value, value})
		case value.Kind == yaml.SequenceNode:
			merged = value.Content
		default:
			merged = []*yaml.Node{value}
		}
		first[key.Value] = key.Line
	}
	for _, source := range merged {
		if !d.countNode(at) {
			break
		}
		inherited, _ := d.pairs(at, resolve(source), want, depth+1)
		for _, p := range inherited {
			if _, set := first[p.key]; !set {
				pairs = append(pairs, p)
				first[p.key] = p.at.line
			}
		}
	}
	return pairs, d.nodes < maxNodes
}

func kindOf(n *yaml.Node) string {
	switch n.Kind {
	case yaml.MappingNode:
		return "a mapping"
	case yaml.SequenceNode:
		return "a list"
	default:
		return "a single value"
	}
}

// keysOf lists the fields of a struct that are keys.
func keysOf(t reflect.Type) []reflect.StructField {
	return slices.DeleteFunc(reflect.VisibleFields(t), func(f reflect.StructField) bool {
		return f.Tag.Get("yaml") == ""
	})
}
