// Package ledger keeps the rows that outlive or span conversations: audit records, the list of schedules, and the
// count behind a trigger's hourly cap.
package ledger

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/job"
	"github.com/baton-agent/baton/pkg/internal/state"
)

const (
	day    = 24 * time.Hour
	shards = "0123456789abcdef"
	// maxAuditRow keeps a row far below DynamoDB's limit, however much of it is escapes.
	maxAuditRow = 100 << 10
)

// Record is an audit record, and whose it is.
type Record struct {
	Conversation conversation.ID `json:"conversation"`
	job.Record
}

func auditSpace(t time.Time, shard byte) string {
	return "audit#" + t.UTC().Format(time.DateOnly) + "#" + string(shard)
}

func dayOf(r job.Record) time.Time { return r.At.UTC().Truncate(day) }

// WriteAudit stores a conversation's records. A repeat, or an overlap with an earlier batch, does no harm.
func WriteAudit(ctx context.Context, s state.Rows, id conversation.ID, records []job.Record, keep time.Duration) error {
	for len(records) > 0 {
		first := records[0]
		date := dayOf(first)
		row := state.Row{Space: auditSpace(date, ident.Digest(id)[0]), Expires: date.Add(day + keep)}
		for len(records) > 0 && len(row.Value) < maxAuditRow && dayOf(records[0]).Equal(date) {
			line, _ := json.Marshal(Record{id, records[0]}) // Strings and numbers always encode.
			row.Name = fmt.Sprintf("%s#%d-%d", id, first.N, records[0].N)
			row.Value += string(line) + "\n"
			records = records[1:]
		}
		if err := s.PutRow(ctx, row); err != nil {
			return err
		}
	}
	return nil
}

// ReadAudit returns the records of one day in UTC, oldest first.
func ReadAudit(ctx context.Context, s state.Rows, date time.Time) ([]Record, error) {
	found := make([][]Record, len(shards))
	group, ctx := errgroup.WithContext(ctx)
	for i := range found {
		group.Go(func() error {
			rows, err := s.ListRows(ctx, auditSpace(date, shards[i]), "", state.LastName)
			for _, row := range rows {
				for line := range strings.Lines(row.Value) {
					var r Record
					if err := json.Unmarshal([]byte(line), &r); err != nil {
						return fmt.Errorf("audit row %s: %w", row.Name, err)
					}
					found[i] = append(found[i], r)
				}
			}
			return err
		})
	}
	err := group.Wait()
	records := slices.Concat(found...)
	slices.SortFunc(records, func(a, b Record) int {
		return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.Conversation, b.Conversation), cmp.Compare(a.N, b.N))
	})
	return slices.Compact(records), err
}

// Claim takes one of a limited number of places for member, and reports whether it has one. Asking again takes no other.
func Claim(ctx context.Context, s state.Rows, name, member string, limit int, expires time.Time) (bool, error) {
	member = ident.Digest(member)
	for {
		row, err := s.Row(ctx, "claim#"+name, "members")
		if err != nil && !errors.Is(err, state.ErrNotFound) {
			return false, err
		}
		members := strings.Fields(row.Value)
		if slices.Contains(members, member) {
			return true, nil
		}
		if len(members) >= limit {
			return false, nil
		}
		// Each conflict is another member's success, so this ends within limit rounds.
		claimed := state.Row{Space: "claim#" + name, Name: "members", Value: row.Value + " " + member, Stamp: member, Expires: expires}
		if err := s.SwapRow(ctx, claimed, row.Stamp); !errors.Is(err, state.ErrConflict) {
			return err == nil, err
		}
	}
}
