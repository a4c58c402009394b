package memstore

import (
	"cmp"
	"context"
	"slices"

	"github.com/baton-agent/baton/pkg/internal/state"
)

type rowKey struct{ space, name string }

// Row implements [state.Rows].
func (s *Store) Row(_ context.Context, space, name string) (state.Row, error) {
	defer s.lock()()
	r, ok := s.rows[rowKey{space, name}]
	if !ok {
		return r, state.ErrNotFound
	}
	return r, nil
}

// PutRow implements [state.Rows].
func (s *Store) PutRow(_ context.Context, r state.Row) error {
	defer s.lock()()
	s.rows[rowKey{r.Space, r.Name}] = r
	return nil
}

// SwapRow implements [state.Rows].
func (s *Store) SwapRow(_ context.Context, r state.Row, was string) error {
	defer s.lock()()
	key := rowKey{r.Space, r.Name}
	old, exists := s.rows[key]
	asExpected := exists == (was != "") && old.Stamp == was
	isRepeat := old.Stamp == r.Stamp
	if !asExpected && !isRepeat {
		return state.ErrConflict
	}
	s.rows[key] = r
	return nil
}

// DeleteRow implements [state.Rows].
func (s *Store) DeleteRow(_ context.Context, space, name string) error {
	defer s.lock()()
	delete(s.rows, rowKey{space, name})
	return nil
}

// ListRows implements [state.Rows].
func (s *Store) ListRows(_ context.Context, space, first, last string) (rows []state.Row, _ error) {
	defer s.lock()()
	for key, r := range s.rows {
		if key.space == space && first <= key.name && key.name <= last {
			rows = append(rows, r)
		}
	}
	slices.SortFunc(rows, func(a, b state.Row) int { return cmp.Compare(a.Name, b.Name) })
	return rows, nil
}
