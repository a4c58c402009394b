package state

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"golang.org/x/sync/errgroup"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/status"
)

// shards spreads the index on last activity over partitions: the first hex digit of the id's digest. It is part of the format.
const shards = "0123456789abcdef"

func shard(id conversation.ID) string { return ident.Digest(id)[:1] }

// dueShards is larger, since every renewal of a lease moves an entry of that index. It is part of the format too.
const dueShards = 64

func dueShard(id conversation.ID) string {
	n, _ := strconv.ParseUint(ident.Digest(id)[:2], 16, 8) // A digest is hex.
	return strconv.Itoa(int(n) % dueShards)
}

// sortKey orders an index by time. The id makes it unique, so paging never meets equal keys.
func sortKey(t conversation.Time, id conversation.ID) string { return fmt.Sprintf("%013d#%s", t, id) }

// change builds an update expression.
type change struct {
	sets, adds, removes []string
	values              item
}

func newChange() *change { return &change{values: item{}} }

func (c *change) set(name string, v types.AttributeValue) *change {
	c.sets, c.values[":"+name] = append(c.sets, "#"+name+" = :"+name), v
	return c
}

func (c *change) add(name string, n int64) *change {
	c.adds, c.values[":"+name] = append(c.adds, "#"+name+" :"+name), num(n)
	return c
}

func (c *change) remove(names ...string) *change {
	for _, name := range names {
		c.removes = append(c.removes, "#"+name)
	}
	return c
}

func (c *change) with(placeholder string, v types.AttributeValue) *change {
	c.values[placeholder] = v
	return c
}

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
			c.set("agent", str(h.Agent)).set("stage", str(h.Stage)).set("audience", str(h.Audience))
			c.set("recentShard", str(string(h.Stage)+"#"+shard(id))).set("recentKey", str(sortKey(h.ActiveAt, id)))
		}
	}
	return c.due(id, u.Due).remove("mailKey").with(":me", str(u.Holder))
}

var namePattern = regexp.MustCompile(`#\w+`)

// apply sends the update and returns the item as it was. Every name is a placeholder, as many are reserved words.
func (s *AWS) apply(ctx context.Context, key item, c *change, condition string) (item, error) {
	var clauses []string
	for i, list := range [][]string{c.sets, c.adds, c.removes} {
		if len(list) > 0 {
			clauses = append(clauses, []string{"SET ", "ADD ", "REMOVE "}[i]+strings.Join(list, ", "))
		}
	}
	in := &dynamodb.UpdateItemInput{
		TableName: &s.table, Key: key, UpdateExpression: aws.String(strings.Join(clauses, " ")),
		ExpressionAttributeNames: map[string]string{}, ExpressionAttributeValues: c.values, ReturnValues: types.ReturnValueAllOld,
	}
	for _, name := range namePattern.FindAllString(*in.UpdateExpression+" "+condition, -1) {
		in.ExpressionAttributeNames[name] = name[1:]
	}
	if condition != "" {
		in.ConditionExpression = &condition
	}
	out, err := s.db.UpdateItem(ctx, in)
	if err != nil {
		return nil, err
	}
	return out.Attributes, nil
}

func timeOf(sortKey string) conversation.Time {
	digits, _, _ := strings.Cut(sortKey, "#")
	ms, _ := strconv.ParseInt(digits, 10, 64) // An absent key is the zero time.
	return conversation.Time(ms)
}

func decodeHead(it item) Head {
	return Head{
		Mail: getNum(it, "mail"), Epoch: getNum(it, "epoch"), Holder: getStr(it, "holder"),
		LeaseEnd: conversation.Time(getNum(it, "leaseEnd")), Attempts: int(getNum(it, "attempts")),
		Due: timeOf(getStr(it, "dueKey")), BackoffUntil: conversation.Time(getNum(it, "backoffUntil")),
		Fault: getStr(it, "fault"),
		Hints: Hints{
			Checkpoint: getNum(it, "checkpoint"), Agent: getStr(it, "agent"), Stage: status.Activity(getStr(it, "stage")),
			Audience: getStr(it, "audience"), ActiveAt: timeOf(getStr(it, "recentKey")),
		},
	}
}

// Head implements [Heads].
func (s *AWS) Head(ctx context.Context, id conversation.ID) (Head, error) {
	it, err := s.get(ctx, key(id, "head"))
	if err == nil && len(it) == 0 {
		err = ErrNotFound
	}
	return decodeHead(it), failed("read the head", err)
}

// Announce implements [Heads].
func (s *AWS) Announce(ctx context.Context, id conversation.ID, now conversation.Time) error {
	_, err := s.apply(ctx, key(id, "head"), newChange().add("mail", 1).due(id, now).set("mailKey", str(sortKey(now, id))), "")
	return failed("announce mail", err)
}

// Acquire implements [Heads]. mailKey is a copy of dueKey for as long as mail is what set it.
func (s *AWS) Acquire(ctx context.Context, id conversation.ID, holder string, now, until conversation.Time) (Head, error) {
	c := newChange().set("holder", str(holder)).set("leaseEnd", num(until)).set("dueShard", str(dueShard(id))).
		add("epoch", 1).add("attempts", 1).remove("backoffUntil", "fault").with(":now", num(now)).with(":dueKey", str(sortKey(until, id)))
	c.sets = append(c.sets, "#dueKey = if_not_exists(#mailKey, :dueKey)")
	old, err := s.apply(ctx, key(id, "head"), c,
		"attribute_exists(#mail) AND (attribute_not_exists(#holder) OR #leaseEnd <= :now OR #holder = :holder)")
	return decodeHead(old), failed("take the lease", err)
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
	// Ids spread evenly, so no shard has more than this of the oldest, and a backlog is not read 64 times over.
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
