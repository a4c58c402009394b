package ledger

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/schedule"
	"github.com/baton-agent/baton/pkg/internal/state"
)

// A schedule is listed twice, under its channel and under its owner, so that no turn has to read them all.
const (
	byChannel = "schedules#"
	byOwner   = "owned#"
)

func listingRows(l schedule.Listing, stamp string) []state.Row {
	value, _ := json.Marshal(l) // Strings and numbers always encode.
	row := func(list, key string) state.Row {
		return state.Row{Space: list + ident.Digest(key)[:1], Name: key + "/" + string(l.ID), Value: string(value), Stamp: stamp}
	}
	return []state.Row{row(byChannel, l.Channel), row(byOwner, l.Owner)}
}

// List writes or removes a schedule's listing. After an error it must be called again.
func List(ctx context.Context, s state.Rows, l schedule.Listing) (err error) {
	for _, row := range listingRows(l, "listed") {
		if l.Gone {
			err = errors.Join(err, s.DeleteRow(ctx, row.Space, row.Name))
		} else {
			err = errors.Join(err, s.PutRow(ctx, row))
		}
	}
	return err
}

// reservedFor is how long a reserved listing lasts. A schedule may have ended before its reservation was written, and
// then nothing else would remove it.
const reservedFor = 15 * time.Minute

// Reserve lists a schedule that was just asked for, unless it has listed itself already.
func Reserve(ctx context.Context, s state.Rows, l schedule.Listing) error {
	for _, row := range listingRows(l, "reserved") {
		row.Expires = time.Now().Add(reservedFor)
		if err := s.SwapRow(ctx, row, ""); err != nil && !errors.Is(err, state.ErrConflict) {
			return err
		}
	}
	return nil
}

// Schedules lists those that were made in a channel or, given "", all.
func Schedules(ctx context.Context, s state.Rows, channel string) ([]schedule.Listing, error) {
	if channel != "" {
		return listings(ctx, s, byChannel+ident.Digest(channel)[:1], channel+"/")
	}
	found := make([][]schedule.Listing, len(shards))
	group, ctx := errgroup.WithContext(ctx)
	for i, shard := range shards {
		group.Go(func() (err error) {
			found[i], err = listings(ctx, s, byChannel+string(shard), "")
			return err
		})
	}
	err := group.Wait()
	all := slices.Concat(found...)
	slices.SortFunc(all, func(a, b schedule.Listing) int {
		return cmp.Or(cmp.Compare(a.Channel, b.Channel), cmp.Compare(a.ID, b.ID))
	})
	return all, err
}

// Owned lists a person's schedules.
func Owned(ctx context.Context, s state.Rows, owner string) ([]schedule.Listing, error) {
	return listings(ctx, s, byOwner+ident.Digest(owner)[:1], owner+"/")
}

func listings(ctx context.Context, s state.Rows, space, prefix string) ([]schedule.Listing, error) {
	rows, err := s.ListRows(ctx, space, prefix, prefix+state.LastName)
	rows = slices.DeleteFunc(rows, func(row state.Row) bool { return !row.Expires.IsZero() && time.Now().After(row.Expires) })
	found := make([]schedule.Listing, len(rows))
	for i, row := range rows {
		err = errors.Join(err, json.Unmarshal([]byte(row.Value), &found[i]))
	}
	return found, err
}
