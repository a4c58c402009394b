package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	sqstypes "github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/baton-agent/baton/infra/internal/emulator"
)

// writer makes one kind of write again and again, with numbers from 1.
type writer struct {
	write func(d *devProcess, n int) error
	// has reports whether a write is there.
	has func(d *devProcess, n int) bool
	// tried is the last number used, and acknowledged lists those whose write was answered.
	tried        int
	acknowledged []int
}

func (d *devProcess) emulator() aws.Config {
	cfg := emulator.Config(d.aws)
	cfg.Retryer = func() aws.Retryer { return aws.NopRetryer{} }
	return cfg
}

func (d *devProcess) s3() *s3.Client {
	return s3.NewFromConfig(d.emulator(), func(o *s3.Options) {
		o.UsePathStyle = true
		o.DisableLogOutputChecksumValidationSkipped = true
	})
}

// object returns nil for one that cannot be read.
func (d *devProcess) object(key string) []byte {
	out, err := d.s3().GetObject(d.t.Context(), &s3.GetObjectInput{Bucket: new(localName), Key: &key})
	if err != nil {
		return nil
	}
	defer out.Body.Close()
	data, _ := io.ReadAll(out.Body)
	return data
}

// receiveAll returns the bodies of the idle queue's messages. It deletes none, so they are all in flight afterwards.
func (d *devProcess) receiveAll() (bodies []string) {
	d.t.Helper()
	for {
		out, err := sqs.NewFromConfig(d.emulator()).ReceiveMessage(d.t.Context(), &sqs.ReceiveMessageInput{
			QueueUrl: new(idleQueue), MaxNumberOfMessages: 10, VisibilityTimeout: 900,
		})
		if err != nil {
			d.t.Fatal(err)
		}
		if len(out.Messages) == 0 {
			return bodies
		}
		for _, m := range out.Messages {
			bodies = append(bodies, *m.Body)
		}
	}
}

const (
	localName = "baton-local"
	// idleQueue is the dead-letter queue, which no function reads.
	idleQueue = "http://localhost:4566/000000000000/baton-local-dead"
)

// rowWriter makes each row with two additions, so that a write that is repeated shows as well as one that is lost.
func rowWriter(ctx context.Context) *writer {
	key := func(n int) map[string]types.AttributeValue {
		return map[string]types.AttributeValue{
			"pk": &types.AttributeValueMemberS{Value: "test"}, "sk": &types.AttributeValueMemberS{Value: strconv.Itoa(n)},
		}
	}
	add := func(d *devProcess, n int) error {
		_, err := dynamodb.NewFromConfig(d.emulator()).UpdateItem(ctx, &dynamodb.UpdateItemInput{
			TableName: new(localName), Key: key(n), UpdateExpression: new("ADD tally :one"),
			ExpressionAttributeValues: map[string]types.AttributeValue{":one": &types.AttributeValueMemberN{Value: "1"}},
		})
		return err
	}
	return &writer{
		write: func(d *devProcess, n int) error {
			if err := add(d, n); err != nil {
				return err
			}
			return add(d, n)
		},
		has: func(d *devProcess, n int) bool {
			out, err := dynamodb.NewFromConfig(d.emulator()).GetItem(ctx, &dynamodb.GetItemInput{TableName: new(localName), Key: key(n)})
			if err != nil {
				return false
			}
			tally, ok := out.Item["tally"].(*types.AttributeValueMemberN)
			return ok && tally.Value == "2"
		},
	}
}

func objectWriter(ctx context.Context) *writer {
	content := func(n int) []byte { return bytes.Repeat(fmt.Appendf(nil, "%d\x00\xff", n), 10_000) }
	return &writer{
		write: func(d *devProcess, n int) error {
			_, err := d.s3().PutObject(ctx, &s3.PutObjectInput{
				Bucket: new(localName), Key: new(fmt.Sprint("test:a b/", n)), Body: bytes.NewReader(content(n)),
			})
			return err
		},
		has: func(d *devProcess, n int) bool {
			return bytes.Equal(d.object(fmt.Sprint("test:a b/", n)), content(n))
		},
	}
}

// postWriter posts as the bot does. The posts are long, so that saving the workspace takes a while.
func postWriter(thread string) *writer {
	text := func(n int) string { return fmt.Sprintf("post %d.", n) }
	var read string
	var readFrom *devProcess
	return &writer{
		write: func(d *devProcess, n int) error {
			form := url.Values{
				"token": {"xoxb-test"}, "channel": {"C0GENERAL"}, "thread_ts": {thread}, "text": {text(n) + strings.Repeat(" more", 5000)},
			}
			return d.post("/standin/api/chat.postMessage", form)
		},
		has: func(d *devProcess, n int) bool {
			if readFrom != d {
				_, read = d.request(http.MethodGet, "/standin/thread", url.Values{"thread": {thread}})
				readFrom = d
			}
			return strings.Contains(read, text(n))
		},
	}
}

// messageWriter sends messages alone and in batches, by turns.
func messageWriter(ctx context.Context) *writer {
	var bodies []string
	var readFrom *devProcess
	return &writer{
		write: func(d *devProcess, n int) (err error) {
			client, body := sqs.NewFromConfig(d.emulator()), strconv.Itoa(n)
			if n%2 == 0 {
				_, err = client.SendMessage(ctx, &sqs.SendMessageInput{QueueUrl: new(idleQueue), MessageBody: &body})
				return err
			}
			_, err = client.SendMessageBatch(ctx, &sqs.SendMessageBatchInput{
				QueueUrl: new(idleQueue), Entries: []sqstypes.SendMessageBatchRequestEntry{{Id: new("only"), MessageBody: &body}},
			})
			return err
		},
		has: func(d *devProcess, n int) bool {
			if readFrom != d {
				bodies, readFrom = d.receiveAll(), d
			}
			return slices.Contains(bodies, strconv.Itoa(n))
		},
	}
}

// deletionWriter makes a row and an object, and deletes both as Baton does, in batches.
func deletionWriter(ctx context.Context) *writer {
	name := func(n int) string { return fmt.Sprint("gone:<a b>/", n) }
	key := func(n int) map[string]types.AttributeValue {
		text := &types.AttributeValueMemberS{Value: name(n)}
		return map[string]types.AttributeValue{"pk": text, "sk": text}
	}
	return &writer{
		write: func(d *devProcess, n int) error {
			db := dynamodb.NewFromConfig(d.emulator())
			_, putRow := db.PutItem(ctx, &dynamodb.PutItemInput{TableName: new(localName), Item: key(n)})
			_, putObject := d.s3().PutObject(ctx, &s3.PutObjectInput{
				Bucket: new(localName), Key: new(name(n)), Body: strings.NewReader("content"),
			})
			_, deleteRow := db.BatchWriteItem(ctx, &dynamodb.BatchWriteItemInput{
				RequestItems: map[string][]types.WriteRequest{localName: {{DeleteRequest: &types.DeleteRequest{Key: key(n)}}}},
			})
			_, deleteObject := d.s3().DeleteObjects(ctx, &s3.DeleteObjectsInput{
				Bucket: new(localName), Delete: &s3types.Delete{Objects: []s3types.ObjectIdentifier{{Key: new(name(n))}}},
			})
			return errors.Join(putRow, putObject, deleteRow, deleteObject)
		},
		has: func(d *devProcess, n int) bool {
			out, err := dynamodb.NewFromConfig(d.emulator()).GetItem(ctx, &dynamodb.GetItemInput{TableName: new(localName), Key: key(n)})
			return err == nil && len(out.Item) == 0 && d.object(name(n)) == nil
		},
	}
}
