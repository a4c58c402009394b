package machine

import (
	"reflect"

	"github.com/huandu/go-clone"
)

// Copier makes deep copies, so that a decision can change a state without touching the worker's own.
type Copier struct{ allocator *clone.Allocator }

// NewCopier takes examples of the types whose values are never changed once they are in a state. A copy shares what
// those point to, which keeps copying a long transcript cheap.
func NewCopier(unchanging ...any) Copier {
	allocator := clone.NewAllocator(nil, nil)
	for _, example := range unchanging {
		allocator.MarkAsScalar(reflect.TypeOf(example))
	}
	return Copier{allocator}
}

// Copy returns a deep copy.
func Copy[T any](c Copier, value *T) *T {
	copied, _ := c.allocator.Clone(reflect.ValueOf(value)).Interface().(*T)
	return copied
}
