package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/baton-agent/baton/infra/internal/emulator"
)

// replayer is the floor for a turn's time. It makes the AWS calls of a recorded turn with the SDK, and nothing else.
type replayer struct {
	*rig
	db       *dynamodb.Client
	recorded turn
	receipt  *string
}

func newReplayer(r *rig, recorded turn) *replayer {
	return &replayer{rig: r, db: dynamodb.NewFromConfig(emulator.Config(r.emulator)), recorded: recorded}
}

// replay makes the calls as conversation number n, and returns the time of those before the reply.
func (p *replayer) replay(n int) (took time.Duration) {
	var calls []func()
	for _, r := range p.recorded.requests {
		calls = append(calls,
			p.prepare(r.op, bytes.ReplaceAll(r.body, []byte(p.recorded.thread), fmt.Appendf(nil, "%010d.000000", n))))
	}
	began := time.Now()
	for i, call := range calls {
		call()
		if i+1 == p.recorded.replied {
			took = time.Since(began)
		}
	}
	must(p.queue.Client.DeleteMessage(p.ctx, &sqs.DeleteMessageInput{
		QueueUrl: &p.resources.QueueURL, ReceiptHandle: p.receipt,
	}))
	return took
}

func attributes(it item) map[string]types.AttributeValue {
	values := map[string]types.AttributeValue{}
	for name, v := range it {
		if v.N != nil {
			values[name] = &types.AttributeValueMemberN{Value: *v.N}
		} else {
			values[name] = &types.AttributeValueMemberS{Value: it.text(name)}
		}
	}
	return values
}

// prepare decodes a request beforehand, so that only the call is timed.
func (p *replayer) prepare(op string, body []byte) func() {
	var in struct {
		input
		ExpressionAttributeValues                                item
		ExpressionAttributeNames                                 map[string]string
		ConditionExpression, KeyConditionExpression, MessageBody *string
		ConsistentRead                                           *bool
		ReturnValues                                             types.ReturnValue
		VisibilityTimeout                                        int32
	}
	check(json.Unmarshal(body, &in))
	ctx := p.ctx
	table := &p.resources.Table
	queue := p.queue.Client
	url := &p.resources.QueueURL
	key, put, values := attributes(in.Key), attributes(in.Item), attributes(in.ExpressionAttributeValues)
	switch op {
	case "GetItem":
		return func() {
			must(p.db.GetItem(ctx, &dynamodb.GetItemInput{
				TableName: table, Key: key, ConsistentRead: in.ConsistentRead,
			}))
		}
	case "PutItem":
		return func() {
			must(p.db.PutItem(ctx, &dynamodb.PutItemInput{
				TableName: table, Item: put, ConditionExpression: in.ConditionExpression,
			}))
		}
	case "UpdateItem":
		return func() {
			must(p.db.UpdateItem(ctx, &dynamodb.UpdateItemInput{
				TableName: table, Key: key, UpdateExpression: &in.UpdateExpression,
				ConditionExpression:       in.ConditionExpression,
				ExpressionAttributeNames:  in.ExpressionAttributeNames,
				ExpressionAttributeValues: values, ReturnValues: in.ReturnValues,
			}))
		}
	case "Query":
		return func() {
			must(p.db.Query(ctx, &dynamodb.QueryInput{
				TableName: table, KeyConditionExpression: in.KeyConditionExpression,
				ExpressionAttributeValues: values, ConsistentRead: in.ConsistentRead,
			}))
		}
	case "BatchWriteItem":
		var deletes []types.WriteRequest
		for _, key := range in.written() {
			deletes = append(deletes, types.WriteRequest{DeleteRequest: &types.DeleteRequest{Key: attributes(key)}})
		}
		return func() {
			must(p.db.BatchWriteItem(ctx, &dynamodb.BatchWriteItemInput{
				RequestItems: map[string][]types.WriteRequest{*table: deletes},
			}))
		}
	case "SendMessage": // With the receive, which is Lambda's call but lies on the way to the reply.
		return func() {
			must(queue.SendMessage(ctx, &sqs.SendMessageInput{QueueUrl: url, MessageBody: in.MessageBody}))
			received := must(queue.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{QueueUrl: url})).Messages
			require(len(received) == 1, "the queue gave %d messages for one", len(received))
			p.receipt = received[0].ReceiptHandle
		}
	case "ChangeMessageVisibility":
		return func() {
			must(queue.ChangeMessageVisibility(ctx, &sqs.ChangeMessageVisibilityInput{
				QueueUrl: url, ReceiptHandle: p.receipt, VisibilityTimeout: in.VisibilityTimeout,
			}))
		}
	}
	panic(failure{fmt.Errorf("a plain turn now calls %s, which the floor does not know", op)})
}
