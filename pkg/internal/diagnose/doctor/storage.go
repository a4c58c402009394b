package doctor

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	dbtypes "github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	sqstypes "github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/baton-agent/baton/pkg/internal/diagnose/inspect"
	"github.com/baton-agent/baton/pkg/internal/state"
	"github.com/baton-agent/baton/pkg/internal/wake"
)

// backlog is how many waiting wakes are worth a warning.
const backlog = 100

func (s Stack) checkTable(ctx context.Context) inspect.Finding {
	const check = "table"
	db := dynamodb.NewFromConfig(s.AWS)
	out, err := db.DescribeTable(ctx, &dynamodb.DescribeTableInput{TableName: &s.Table})
	if err != nil {
		return unchecked(check, "dynamodb:DescribeTable", err)
	}
	if status := out.Table.TableStatus; status != dbtypes.TableStatusActive && status != dbtypes.TableStatusUpdating {
		return inspect.Fail(check, s.Table+" is "+string(status),
			"If it has a key of your own, check that the key is enabled.")
	}
	for _, name := range []string{state.DueIndex, state.RecentIndex} {
		named := func(i dbtypes.GlobalSecondaryIndexDescription) bool { return aws.ToString(i.IndexName) == name }
		if !slices.ContainsFunc(out.Table.GlobalSecondaryIndexes, named) {
			return inspect.Fail(check, "it has no index "+name, "Create the index as template.yaml describes it.")
		}
	}
	ttl, err := db.DescribeTimeToLive(ctx, &dynamodb.DescribeTimeToLiveInput{TableName: &s.Table})
	if err != nil {
		return unchecked(check, "dynamodb:DescribeTimeToLive", err)
	}
	if !expiresItems(ttl.TimeToLiveDescription) {
		return inspect.Warn(check, "time to live is off, so emptied entries stay", "Turn it on for the attribute ttl.")
	}
	return inspect.Pass(check, "%s has its indexes and its time to live", s.Table)
}

func expiresItems(d *dbtypes.TimeToLiveDescription) bool {
	if d == nil || aws.ToString(d.AttributeName) != "ttl" {
		return false
	}
	return d.TimeToLiveStatus == dbtypes.TimeToLiveStatusEnabled ||
		d.TimeToLiveStatus == dbtypes.TimeToLiveStatusEnabling
}

func (s Stack) checkBucket(ctx context.Context) inspect.Finding {
	if _, err := state.NewS3(s.AWS).HeadBucket(ctx, &s3.HeadBucketInput{Bucket: &s.Bucket}); err != nil {
		return unchecked("bucket", "s3:ListBucket", err)
	}
	return inspect.Pass("bucket", "%s exists", s.Bucket)
}

func (s Stack) checkQueue(ctx context.Context) inspect.Finding {
	const check = "queue"
	out, err := sqs.NewFromConfig(s.AWS).GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{
		QueueUrl: &s.Queue, AttributeNames: []sqstypes.QueueAttributeName{sqstypes.QueueAttributeNameAll},
	})
	if err != nil {
		return unchecked(check, "sqs:GetQueueAttributes", err)
	}
	triggers, err := lambda.NewFromConfig(s.AWS).ListEventSourceMappings(ctx, &lambda.ListEventSourceMappingsInput{
		FunctionName: &s.Worker, EventSourceArn: new(out.Attributes["QueueArn"]),
	})
	if err != nil {
		return unchecked(check, "lambda:ListEventSourceMappings", err)
	} else if len(triggers.EventSourceMappings) == 0 {
		return inspect.Fail(check, "it does not trigger the worker",
			"Add the trigger again, as the worker's Events in template.yaml describe it.")
	}
	trigger := triggers.EventSourceMappings[0]
	if status := aws.ToString(trigger.State); status == "Disabled" || status == "Disabling" || status == "Deleting" {
		return inspect.Fail(check, "the worker's trigger is "+status,
			fmt.Sprintf("Run `aws lambda update-event-source-mapping --uuid %s --enabled`.",
				aws.ToString(trigger.UUID)))
	}
	waiting, _ := strconv.Atoi(out.Attributes["ApproximateNumberOfMessages"]) // SQS always gives a number.
	if waiting >= backlog {
		return inspect.Warn(check, fmt.Sprintf("%d wakes are waiting", waiting),
			"If every worker is busy, raise WorkerConcurrency.")
	}
	return inspect.Pass(check, "it triggers the worker; wakes waiting: %d", waiting)
}

func (s Stack) checkDeadLetters(ctx context.Context) inspect.Finding {
	const check = "dead letters"
	n, err := wake.NewSQS(s.AWS, s.DeadLetters).Depth(ctx)
	switch {
	case err != nil:
		return unchecked(check, "sqs:GetQueueAttributes", err)
	case n > 0:
		return inspect.Warn(check, fmt.Sprintf("wakes given up on: %d", n),
			"No mail is lost. See DeadLetters in specs/runbook.md.")
	}
	return inspect.Pass(check, "none")
}
