package machine

import "slices"

// First returns the first element that matches, or nil.
//
// The state's changing lists hold pointers, so an element stays valid while others are added or removed.
func First[T any](list []*T, match func(*T) bool) *T {
	if i := slices.IndexFunc(list, match); i >= 0 {
		return list[i]
	}
	return nil
}

// Count returns how many elements match.
func Count[T any](list []T, match func(T) bool) int {
	n := 0
	for _, element := range list {
		if match(element) {
			n++
		}
	}
	return n
}

// Without returns a copy of a list that lacks the elements that match.
func Without[S ~[]T, T any](list S, match func(T) bool) S {
	return slices.DeleteFunc(slices.Clone(list), match)
}

// AppendWithin appends an element, and drops the oldest ones so that at most limit remain.
func AppendWithin[T any](list []T, element T, limit int) []T {
	return append(list[max(len(list)-limit+1, 0):], element)
}
