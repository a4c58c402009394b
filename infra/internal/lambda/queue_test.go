package lambda_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/sivchari/kumo"

	"github.com/baton-agent/baton/infra/internal/emulator"
	"github.com/baton-agent/baton/infra/internal/lambda"
)

// consume goes wrong, as the message says, on its first delivery only.
func consume(event events.SQSEvent) (response events.SQSEventResponse, err error) {
	message := event.Records[0]
	count := message.Attributes["ApproximateReceiveCount"]
	fmt.Println(len(event.Records), "message, delivery", count, message.Attributes["SentTimestamp"] != "" && message.ReceiptHandle != "")
	switch {
	case count != "1":
	case message.Body == "item failure":
		response.BatchItemFailures = []events.SQSBatchItemFailure{{ItemIdentifier: message.MessageId}}
	case message.Body == "error":
		err = errors.New("as told")
	case message.Body == "exit":
		os.Exit(1)
	case message.Body == "hang":
		time.Sleep(time.Hour)
	}
	return response, err
}

// feed fills a new queue and polls it into a function. It returns a function that counts the queue's messages.
func feed(t *testing.T, f fixture, visibility string, bodies ...string) (depth func() string) {
	t.Helper()
	server := kumo.NewServer()
	t.Cleanup(server.Close)
	client := sqs.NewFromConfig(emulator.Config(server.URL))
	name := rand.Text()
	queue, err := client.CreateQueue(t.Context(), &sqs.CreateQueueInput{
		QueueName: &name, Attributes: map[string]string{"VisibilityTimeout": visibility},
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, body := range bodies {
		if _, err := client.SendMessage(t.Context(), &sqs.SendMessageInput{QueueUrl: queue.QueueUrl, MessageBody: &body}); err != nil {
			t.Fatal(err)
		}
	}
	stopped, stop := context.WithCancel(context.Background())
	t.Cleanup(func() { <-stopped.Done() })
	go func() {
		defer stop()
		lambda.EventSource{
			Client: client, QueueURL: *queue.QueueUrl, Function: f.Function, Failed: func(err error) { t.Log(err) },
		}.Run(t.Context())
	}()
	return func() string {
		out, err := client.GetQueueAttributes(t.Context(), &sqs.GetQueueAttributesInput{
			QueueUrl: queue.QueueUrl, AttributeNames: []types.QueueAttributeName{types.QueueAttributeNameAll},
		})
		if err != nil {
			t.Fatal(err)
		}
		return out.Attributes["ApproximateNumberOfMessages"] + " waiting, " +
			out.Attributes["ApproximateNumberOfMessagesNotVisible"] + " held"
	}
}

func TestMessageStaysUntilItIsHandled(t *testing.T) {
	t.Parallel()
	f := start(t, "Consume", 3, time.Hour)
	depth := feed(t, f, "1", "item failure", "error", "exit")
	deliveries := map[string]int{}
	giveUp := time.After(time.Minute)
	for deliveries["1 message, delivery 2 true"] < 3 || depth() != "0 waiting, 0 held" {
		select {
		case line := <-f.lines:
			deliveries[line]++
		case <-time.After(10 * time.Millisecond):
		case <-giveUp:
			t.Fatalf("deliveries: %v; queue: %s", deliveries, depth())
		}
	}
}

func TestNoMoreMessagesAreTakenThanInstances(t *testing.T) {
	t.Parallel()
	f := start(t, "Consume", 2, time.Hour)
	depth := feed(t, f, "900", "hang", "hang", "hang", "hang", "hang")
	<-f.lines
	<-f.lines
	if got := depth(); got != "3 waiting, 2 held" {
		t.Errorf("queue: %s, want 3 waiting, 2 held", got)
	}
}
