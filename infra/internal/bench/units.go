package main

import (
	"maps"
	"strconv"
	"strings"
)

// item is a DynamoDB item as it is on the wire. Baton stores only strings and numbers.
type item map[string]struct {
	S *string `json:",omitempty"`
	N *string `json:",omitempty"`
}

func (it item) text(name string) string {
	v := it[name]
	switch {
	case v.S != nil:
		return *v.S
	case v.N != nil:
		return *v.N
	}
	return ""
}

func (it item) number(name string) int {
	n, _ := strconv.Atoi(it.text(name)) // An absent one is zero.
	return n
}

func (it item) only(names ...string) item {
	part := item{}
	for _, name := range names {
		if v, ok := it[name]; ok {
			part[name] = v
		}
	}
	return part
}

// size is in bytes, by DynamoDB's rules: a number takes one for each two significant digits, and one more.
func (it item) size() (bytes int) {
	for name, v := range it {
		bytes += len(name)
		if v.N != nil {
			bytes += (len(strings.Trim(*v.N, "-0"))+1)/2 + 1
		} else {
			bytes += len(it.text(name))
		}
	}
	return bytes
}

// index is a global secondary index: its two keys, and what it holds besides those and the table's.
type index struct{ keys, projected []string }

// entry returns what the index holds of an item, or nil.
func (x index) entry(it item) item {
	entry := it.only(x.keys...)
	if len(entry) < len(x.keys) {
		return nil
	}
	maps.Copy(entry, it.only("pk", "sk"))
	maps.Copy(entry, it.only(x.projected...))
	return entry
}

func units(bytes, each int) int { return (bytes + each - 1) / each }

func readUnits(bytes int) int { return max(units(bytes, 4<<10), 1) }

// writeUnits is what a write costs that turns before into after. A write whose condition failed is billed too.
func writeUnits(before, after item, indexes []index) int {
	const each = 1 << 10
	total := max(units(max(before.size(), after.size()), each), 1)
	for _, x := range indexes {
		old, now := x.entry(before), x.entry(after)
		switch {
		case !same(old, now, x.keys): // One entry is deleted, and another put.
			total += units(old.size(), each) + units(now.size(), each)
		case !same(old, now, x.projected):
			total += units(max(old.size(), now.size()), each)
		}
	}
	return total
}

func same(a, b item, names []string) bool {
	for _, name := range names {
		if a.text(name) != b.text(name) {
			return false
		}
	}
	return true
}
