package state

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
)

// Row is a small value that belongs to no conversation: an audit batch, a schedule's listing, a linked account.
type Row struct {
	Space, Name string
	Value       string
	// Stamp identifies the write, for [Rows.SwapRow].
	Stamp string
	// Expires, if set, is when the row may vanish. It can still be read for some days after.
	Expires time.Time
}

// Rows holds rows, in order of name within each space. Every read is consistent.
type Rows interface {
	Row(ctx context.Context, space, name string) (Row, error)
	PutRow(ctx context.Context, r Row) error
	// SwapRow writes a row on condition that the stored one has the stamp was, or r's own stamp. An empty was means
	// that none may be stored.
	SwapRow(ctx context.Context, r Row, was string) error
	DeleteRow(ctx context.Context, space, name string) error
	// ListRows returns the rows whose names lie from first to last, both included.
	ListRows(ctx context.Context, space, first, last string) ([]Row, error)
}

// LastName sorts after every name that a prefix begins.
const LastName = "\U0010FFFF"

func rowKey(space, name string) item { return item{"pk": str("r#" + space), "sk": str("r#" + name)} }

func decodeRow(space string, it item) (Row, error) {
	r := Row{Space: space, Name: getStr(it, "sk")[len("r#"):], Value: getStr(it, "body"), Stamp: getStr(it, "stamp")}
	n := numbers{it: it}
	if ttl := n.get("ttl"); ttl != 0 {
		r.Expires = time.Unix(ttl, 0)
	}
	return r, n.err
}

func (s *AWS) putRow(r Row) *dynamodb.PutItemInput {
	it := rowKey(r.Space, r.Name)
	it["body"] = str(r.Value)
	it["stamp"] = str(r.Stamp)
	if !r.Expires.IsZero() {
		it["ttl"] = num(r.Expires.Unix())
	}
	return &dynamodb.PutItemInput{TableName: &s.table, Item: it}
}

// Row implements [Rows].
func (s *AWS) Row(ctx context.Context, space, name string) (Row, error) {
	it, err := s.get(ctx, rowKey(space, name))
	if err == nil && len(it) == 0 {
		err = ErrNotFound
	}
	if err != nil {
		return Row{}, failed("read a row", err)
	}
	row, err := decodeRow(space, it)
	return row, failed("read a row", err)
}

// PutRow implements [Rows].
func (s *AWS) PutRow(ctx context.Context, r Row) error {
	_, err := s.db.PutItem(ctx, s.putRow(r))
	return failed("write a row", err)
}

// SwapRow implements [Rows].
func (s *AWS) SwapRow(ctx context.Context, r Row, was string) error {
	if r.Stamp == "" {
		return errors.New("swap a row: it has no stamp")
	}
	in := s.putRow(r)
	in.ConditionExpression = aws.String("attribute_not_exists(pk) OR stamp = :own")
	in.ExpressionAttributeValues = item{":own": str(r.Stamp)}
	if was != "" {
		in.ConditionExpression = aws.String("stamp = :was OR stamp = :own")
		in.ExpressionAttributeValues[":was"] = str(was)
	}
	_, err := s.db.PutItem(ctx, in)
	return failed("swap a row", err)
}

// DeleteRow implements [Rows].
func (s *AWS) DeleteRow(ctx context.Context, space, name string) error {
	write := types.WriteRequest{DeleteRequest: &types.DeleteRequest{Key: rowKey(space, name)}}
	return failed("delete a row", s.writeAll(ctx, []types.WriteRequest{write}))
}

// ListRows implements [Rows].
func (s *AWS) ListRows(ctx context.Context, space, first, last string) (rows []Row, err error) {
	in := between("", "r#"+first, "r#"+last)
	in.ExpressionAttributeValues[":pk"] = str("r#" + space)
	var damage error
	err = s.query(ctx, in, func(it item) bool {
		row, err := decodeRow(space, it)
		rows = append(rows, row)
		damage = cmp.Or(damage, err)
		return true
	})
	return rows, failed("list rows", cmp.Or(err, damage))
}
