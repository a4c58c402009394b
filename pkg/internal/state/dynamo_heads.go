package state

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"golang.org/x/sync/errgroup"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/status"
)

// shards spreads the index on last activity over partitions, by the first hex digit of the id's digest. It is part of
// the stored format.
const shards = "0123456789abcdef"

func shard(id conversation.ID) string { return ident.Digest(id)[:1] }

// dueShards spreads the index on due. It needs more partitions, since every renewal of a lease moves an entry. It is
// part of the stored format too.
const dueShards = 64

func dueShard(id conversation.ID) string {
	n, _ := strconv.ParseUint(ident.Digest(id)[:2], 16, 8) // A digest is hex.
	return strconv.Itoa(int(n) % dueShards)
}

// sortKey orders an index by time. The id makes it unique, so paging never meets equal keys.
func sortKey(t conversation.Time, id conversation.ID) string { return fmt.Sprintf("%013d#%s", t, id) }

func (c *change) due(id conversation.ID, at conversation.Time) *change {
	if at == 0 {
		return c.remove("dueShard", "dueKey")
	}
	return c.set("dueShard", str(dueShard(id))).set("dueKey", str(sortKey(at, id)))
}

func (c *change) update(id conversation.ID, u Update) *change {
	if u.Progress {
		c.remove("attempts")
	}
	if h := u.Hints; h != nil {
		c.set("checkpoint", num(h.Checkpoint))
		if h.Agent == "" {
			c.remove("agent", "stage", "audience", "recentShard", "recentKey")
		} else {
			c.set("agent", str(h.Agent)).set("stage", str(h.Activity)).set("audience", str(h.Audience))
			c.set("recentShard", str(string(h.Activity)+"#"+shard(id))).set("recentKey", str(sortKey(h.ActiveAt, id)))
		}
	}
	return c.due(id, u.Due).remove("mailKey").with(":me", str(u.Holder))
}

// timeOf returns the time in a sort key, or zero if there is no key.
func timeOf(sortKey string) conversation.Time {
	digits, _, _ := strings.Cut(sortKey, "#")
	ms, _ := strconv.ParseInt(digits, 10, 64)
	return conversation.Time(ms)
}

func decodeHead(it item) (Head, error) {
	n := numbers{it: it}
	head := Head{
		Mail:         n.get("mail"),
		Epoch:        n.get("epoch"),
		Holder:       getStr(it, "holder"),
		LeaseEnd:     conversation.Time(n.get("leaseEnd")),
		Attempts:     int(n.get("attempts")),
		Due:          timeOf(getStr(it, "dueKey")),
		BackoffUntil: conversation.Time(n.get("backoffUntil")),
		Fault:        getStr(it, "fault"),
		Hints:        decodeListing(it),
	}
	head.Checkpoint = n.get("checkpoint")
	return head, n.err
}

// decodeListing returns the hints that the index on last activity has, which are all but the checkpoint.
func decodeListing(it item) Hints {
	return Hints{
		Agent:    getStr(it, "agent"),
		Activity: status.Activity(getStr(it, "stage")),
		Audience: getStr(it, "audience"),
		ActiveAt: timeOf(getStr(it, "recentKey")),
	}
}

// Head implements [Heads].
func (s *AWS) Head(ctx context.Context, id conversation.ID) (Head, error) {
	it, err := s.get(ctx, key(id, "head"))
	if err == nil && len(it) == 0 {
		err = ErrNotFound
	}
	if err != nil {
		return Head{}, failed("read the head", err)
	}
	head, err := decodeHead(it)
	return head, failed("read the head", err)
}

// Announce implements [Heads].
func (s *AWS) Announce(ctx context.Context, id conversation.ID, now conversation.Time) error {
	c := newChange().add("mail", 1).due(id, now).set("mailKey", str(sortKey(now, id)))
	_, err := s.apply(ctx, key(id, "head"), c, "")
	return failed("announce mail", err)
}

// Acquire implements [Heads].
func (s *AWS) Acquire(ctx context.Context, id conversation.ID, holder string, now, until conversation.Time) (Head, error) {
	c := newChange().set("holder", str(holder)).set("leaseEnd", num(until)).set("dueShard", str(dueShard(id)))
	c.add("epoch", 1).add("attempts", 1).remove("backoffUntil", "fault")

	// Announce copies dueKey to mailKey, and the holder's next write removes the copy. So a head that mail made due
	// keeps its place in the index, and any other becomes due when the lease ends. Moving an index entry costs two
	// write units, which most turns save this way.
	c.sets = append(c.sets, "#dueKey = if_not_exists(#mailKey, :dueKey)")
	c.with(":dueKey", str(sortKey(until, id)))

	const available = "attribute_exists(#mail) AND (attribute_not_exists(#holder) OR #leaseEnd <= :now OR #holder = :holder)"
	it, err := s.apply(ctx, key(id, "head"), c.with(":now", num(now)), available)
	if err != nil {
		return Head{}, failed("take the lease", err)
	}
	old, err := decodeHead(it)
	return old, failed("take the lease", err)
}

// Renew implements [Heads].
func (s *AWS) Renew(ctx context.Context, id conversation.ID, u Update) error {
	_, err := s.apply(ctx, key(id, "head"), newChange().update(id, u).set("leaseEnd", num(u.Due)), "#holder = :me")
	return failed("renew the lease", err)
}

// Release implements [Heads].
func (s *AWS) Release(ctx context.Context, id conversation.ID, mail int64, u Update) error {
	c := newChange().update(id, u).remove("holder", "leaseEnd").with(":seen", num(mail))
	_, err := s.apply(ctx, key(id, "head"), c, "#holder = :me AND #mail = :seen")
	return failed("release the lease", err)
}

// BackOff implements [Heads].
func (s *AWS) BackOff(ctx context.Context, id conversation.ID, u Update) error {
	c := newChange().update(id, u).set("leaseEnd", num(0)).set("backoffUntil", num(u.Due))
	if u.Fault != "" {
		c.set("fault", str(u.Fault))
	}
	_, err := s.apply(ctx, key(id, "head"), c, "#holder = :me")
	return failed("back off", err)
}

// Due implements [Heads].
func (s *AWS) Due(ctx context.Context, until conversation.Time, limit int) ([]Due, error) {
	// Ids spread evenly, so each shard is asked for its share of the limit and a margin. Asking each for the full limit
	// would read a backlog 64 times over.
	each := min(limit, limit*5/4/dueShards+50)
	found := make([][]Due, dueShards)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(len(shards))
	for i := range dueShards {
		group.Go(func() error {
			return s.query(ctx, &dynamodb.QueryInput{
				IndexName: aws.String(DueIndex), Limit: aws.Int32(int32(each)),
				KeyConditionExpression:    aws.String("dueShard = :shard AND dueKey < :until"),
				ExpressionAttributeValues: item{":shard": str(strconv.Itoa(i)), ":until": str(sortKey(until+1, ""))},
			}, func(it item) bool {
				id := conversation.ID(strings.TrimPrefix(getStr(it, "pk"), partitionPrefix))
				found[i] = append(found[i], Due{ID: id, At: timeOf(getStr(it, "dueKey"))})
				return len(found[i]) < each
			})
		})
	}
	if err := group.Wait(); err != nil {
		return nil, failed("list what is due", err)
	}
	return oldest(slices.Concat(found...), limit), nil
}

func oldest(rows []Due, limit int) []Due {
	slices.SortFunc(rows, func(a, b Due) int { return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.ID, b.ID)) })
	return rows[:min(len(rows), limit)]
}
