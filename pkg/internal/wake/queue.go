package wake

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

// SQS's limits.
const (
	maxDelay   = 15 * time.Minute
	batchLimit = 10
)

// Message is a body to send after a delay.
type Message struct {
	Body  string
	Delay time.Duration
}

// Queue carries wakes. It may lose, repeat and reorder them. Its durations go through [Round].
type Queue interface {
	// Send may have sent some of the messages when it fails.
	Send(ctx context.Context, messages ...Message) error
	// Hide keeps a received message from being delivered again for d from now.
	Hide(ctx context.Context, receipt string, d time.Duration) error
	// Depth is roughly how many messages are waiting for a worker.
	Depth(ctx context.Context) (int, error)
}

// Round gives whole seconds, from none to 900. It rounds up, so that a wake is not early.
func Round(d time.Duration) time.Duration {
	return (min(max(d, 0), maxDelay) + time.Second - 1).Truncate(time.Second)
}

func seconds(d time.Duration) int32 { return int32(Round(d) / time.Second) }

// SQS is the [Queue] on AWS.
type SQS struct {
	client *sqs.Client
	url    string
}

// NewSQS returns the queue at a URL.
func NewSQS(cfg aws.Config, url string) *SQS { return &SQS{client: sqs.NewFromConfig(cfg), url: url} }

// Send implements [Queue].
func (q *SQS) Send(ctx context.Context, messages ...Message) error {
	for batch := range slices.Chunk(messages, batchLimit) {
		if err := q.send(ctx, batch); err != nil {
			return fmt.Errorf("send a wake: %w", err)
		}
	}
	return nil
}

func (q *SQS) send(ctx context.Context, batch []Message) error {
	if m := batch[0]; len(batch) == 1 {
		_, err := q.client.SendMessage(ctx, &sqs.SendMessageInput{
			QueueUrl: &q.url, MessageBody: &m.Body, DelaySeconds: seconds(m.Delay),
		})
		return err
	}
	entries := make([]types.SendMessageBatchRequestEntry, len(batch))
	for i, m := range batch {
		entries[i] = types.SendMessageBatchRequestEntry{
			Id: aws.String(strconv.Itoa(i)), MessageBody: &m.Body, DelaySeconds: seconds(m.Delay),
		}
	}
	out, err := q.client.SendMessageBatch(ctx, &sqs.SendMessageBatchInput{QueueUrl: &q.url, Entries: entries})
	if err == nil && len(out.Failed) > 0 {
		err = fmt.Errorf("%d of %d were refused: %s", len(out.Failed), len(batch), aws.ToString(out.Failed[0].Code))
	}
	return err
}

// Hide implements [Queue].
func (q *SQS) Hide(ctx context.Context, receipt string, d time.Duration) error {
	_, err := q.client.ChangeMessageVisibility(ctx, &sqs.ChangeMessageVisibilityInput{
		QueueUrl: &q.url, ReceiptHandle: &receipt, VisibilityTimeout: seconds(d),
	})
	if err != nil {
		return fmt.Errorf("hide a wake: %w", err)
	}
	return nil
}

// Depth implements [Queue].
func (q *SQS) Depth(ctx context.Context) (int, error) {
	const name = types.QueueAttributeNameApproximateNumberOfMessages
	out, err := q.client.GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{
		QueueUrl: &q.url, AttributeNames: []types.QueueAttributeName{name},
	})
	if err != nil {
		return 0, fmt.Errorf("read the queue's depth: %w", err)
	}
	return strconv.Atoi(out.Attributes[string(name)])
}
