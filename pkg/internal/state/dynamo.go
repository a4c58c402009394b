package state

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/baton-agent/baton/pkg/internal/conversation"
)

// The table's indexes.
const (
	DueIndex    = "due"
	RecentIndex = "recent"
)

const partitionPrefix = "c#"

// AWS is the [Store] on DynamoDB and S3. specs/protocol.md has the layout.
type AWS struct {
	db            *dynamodb.Client
	s3            *s3.Client
	table, bucket string
}

// NewAWS returns the store on a table and a bucket.
func NewAWS(cfg aws.Config, table, bucket string) *AWS {
	return &AWS{db: dynamodb.NewFromConfig(cfg), s3: NewS3(cfg), table: table, bucket: bucket}
}

type item = map[string]types.AttributeValue

func str[S ~string](s S) types.AttributeValue { return &types.AttributeValueMemberS{Value: string(s)} }

func num[N ~int64 | ~int](n N) types.AttributeValue {
	return &types.AttributeValueMemberN{Value: strconv.FormatInt(int64(n), 10)}
}

func getStr(it item, name string) string {
	if v, ok := it[name].(*types.AttributeValueMemberS); ok {
		return v.Value
	}
	return ""
}

// numbers reads the numbers of an item. After the last, err says whether all could be read.
type numbers struct {
	it  item
	err error
}

// get returns zero for an attribute that is absent. One that is not a whole number also sets err.
func (n *numbers) get(name string) int64 {
	if n.it[name] == nil {
		return 0
	}
	if v, ok := n.it[name].(*types.AttributeValueMemberN); ok {
		if value, err := strconv.ParseInt(v.Value, 10, 64); err == nil {
			return value
		}
	}
	n.err = fmt.Errorf("%w: the attribute %s is not a whole number", conversation.ErrCorrupt, name)
	return 0
}

func key(id conversation.ID, sk string) item {
	return item{"pk": str(partitionPrefix + id), "sk": str(sk)}
}

// failed names the operation, and turns a false condition into ErrConflict.
func failed(op string, err error) error {
	if err == nil {
		return nil
	}
	if _, ok := errors.AsType[*types.ConditionalCheckFailedException](err); ok {
		err = ErrConflict
	}
	return fmt.Errorf("%s: %w", op, err)
}

func (s *AWS) get(ctx context.Context, key item) (item, error) {
	out, err := s.db.GetItem(ctx, &dynamodb.GetItemInput{TableName: &s.table, Key: key, ConsistentRead: aws.Bool(true)})
	if err != nil {
		return nil, err
	}
	return out.Item, nil
}

// query passes each item to visit, page after page, until visit returns false.
func (s *AWS) query(ctx context.Context, in *dynamodb.QueryInput, visit func(item) bool) error {
	in.TableName = &s.table
	pages := dynamodb.NewQueryPaginator(s.db, in)
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return err
		}
		for _, it := range page.Items {
			if !visit(it) {
				return nil
			}
		}
		if len(page.LastEvaluatedKey) == 0 { // DynamoDB may end with an empty key, and the paginator stops only at none.
			break
		}
	}
	return nil
}
