package state

import (
	"context"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
)

// change builds an update expression. The SDK's own builder puts newlines between the clauses, which the emulator
// behind `baton dev` misreads without an error.
type change struct {
	sets, adds, removes []string
	values              item
}

func newChange() *change { return &change{values: item{}} }

func (c *change) set(name string, v types.AttributeValue) *change {
	c.sets = append(c.sets, "#"+name+" = :"+name)
	c.values[":"+name] = v
	return c
}

func (c *change) add(name string, n int64) *change {
	c.adds = append(c.adds, "#"+name+" :"+name)
	c.values[":"+name] = num(n)
	return c
}

func (c *change) remove(names ...string) *change {
	for _, name := range names {
		c.removes = append(c.removes, "#"+name)
	}
	return c
}

// with gives a value to a placeholder that no clause of the update has defined.
func (c *change) with(placeholder string, v types.AttributeValue) *change {
	c.values[placeholder] = v
	return c
}

func (c *change) expression() string {
	var clauses []string
	if len(c.sets) > 0 {
		clauses = append(clauses, "SET "+strings.Join(c.sets, ", "))
	}
	if len(c.adds) > 0 {
		clauses = append(clauses, "ADD "+strings.Join(c.adds, ", "))
	}
	if len(c.removes) > 0 {
		clauses = append(clauses, "REMOVE "+strings.Join(c.removes, ", "))
	}
	return strings.Join(clauses, " ")
}

var namePattern = regexp.MustCompile(`#\w+`)

// apply sends the update and returns the item as it was. Every name is a placeholder, as many are reserved words.
func (s *AWS) apply(ctx context.Context, key item, c *change, condition string) (item, error) {
	in := &dynamodb.UpdateItemInput{
		TableName: &s.table, Key: key, UpdateExpression: aws.String(c.expression()),
		ExpressionAttributeNames: map[string]string{}, ExpressionAttributeValues: c.values,
		ReturnValues: types.ReturnValueAllOld,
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
