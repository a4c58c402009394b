package state

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"golang.org/x/sync/errgroup"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/status"
)

// Listed is a row of the index on last activity. Its hints have no checkpoint.
type Listed struct {
	ID conversation.ID
	Hints
}

// Search selects conversations.
type Search struct {
	// Activities defaults to all.
	Activities []status.Activity
	// Since leaves out those that were last active before it.
	Since conversation.Time
	// Match, if set, leaves out the rows that it refuses. It is called concurrently.
	Match func(Listed) bool
	Limit int
}

// Finds reports whether a row is wanted.
func (q Search) Finds(row Listed) bool {
	if q.Activities != nil && !slices.Contains(q.Activities, row.Activity) {
		return false
	}
	return row.ActiveAt >= q.Since && (q.Match == nil || q.Match(row))
}

// Newest sorts rows, and keeps as many as the limit.
func (q Search) Newest(rows []Listed) []Listed {
	slices.SortFunc(rows, func(a, b Listed) int { return cmp.Or(cmp.Compare(b.ActiveAt, a.ActiveAt), cmp.Compare(b.ID, a.ID)) })
	return rows[:min(len(rows), q.Limit)]
}

// Recent implements [Heads].
func (s *AWS) Recent(ctx context.Context, q Search) ([]Listed, error) {
	if q.Activities == nil {
		q.Activities = status.Activities
	}
	pageSize := int32(min(max(q.Limit, 100), 10000))
	found := make([][]Listed, len(q.Activities)*len(shards))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(len(shards))
	for i := range found {
		partition := string(q.Activities[i/len(shards)]) + "#" + string(shards[i%len(shards)])
		group.Go(func() error {
			return s.query(ctx, &dynamodb.QueryInput{
				IndexName: aws.String(RecentIndex), ScanIndexForward: aws.Bool(false), Limit: &pageSize,
				KeyConditionExpression:    aws.String("recentShard = :shard AND recentKey >= :since"),
				ExpressionAttributeValues: item{":shard": str(partition), ":since": str(sortKey(q.Since, ""))},
			}, func(it item) bool {
				row := Listed{ID: conversation.ID(strings.TrimPrefix(getStr(it, "pk"), partitionPrefix)), Hints: decodeListing(it)}
				if q.Finds(row) {
					found[i] = append(found[i], row)
				}
				return len(found[i]) < q.Limit
			})
		})
	}
	if err := group.Wait(); err != nil {
		return nil, failed("list conversations", err)
	}
	return q.Newest(slices.Concat(found...)), nil
}
