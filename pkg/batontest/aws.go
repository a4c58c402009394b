package batontest

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	dbtypes "github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	sqstypes "github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/baton-agent/baton/pkg/internal/state"
)

// Resources names what [Provision] created.
type Resources struct {
	Table, QueueURL, DeadLetterURL, Bucket string
}

// Env returns the variables that point a function at the resources.
func (r Resources) Env() []string {
	return []string{"BATON_TABLE=" + r.Table, "BATON_QUEUE_URL=" + r.QueueURL, "BATON_BUCKET=" + r.Bucket}
}

// Provision creates the table, queues and bucket of template.yaml on an emulator, and keeps any that are there.
// The name must suit a bucket. cfg must have a BaseEndpoint, so that this cannot reach a real account by mistake.
func Provision(ctx context.Context, cfg aws.Config, name string) (Resources, error) {
	r := Resources{Table: name, Bucket: name}
	if cfg.BaseEndpoint == nil {
		return r, errors.New("provision: the AWS configuration names no emulator endpoint")
	}
	if err := createTable(ctx, dynamodb.NewFromConfig(cfg), name); err != nil {
		return r, fmt.Errorf("create the table: %w", err)
	}
	if err := r.createQueues(ctx, sqs.NewFromConfig(cfg), name); err != nil {
		return r, fmt.Errorf("create the queues: %w", err)
	}
	if err := createBucket(ctx, cfg, name); err != nil {
		return r, fmt.Errorf("create the bucket: %w", err)
	}
	return r, nil
}

func createTable(ctx context.Context, db *dynamodb.Client, name string) error {
	in := &dynamodb.CreateTableInput{TableName: &name, BillingMode: dbtypes.BillingModePayPerRequest}
	keys := func(hash, sort string) []dbtypes.KeySchemaElement {
		for _, attr := range []string{hash, sort} {
			in.AttributeDefinitions = append(in.AttributeDefinitions,
				dbtypes.AttributeDefinition{AttributeName: &attr, AttributeType: dbtypes.ScalarAttributeTypeS})
		}
		return []dbtypes.KeySchemaElement{
			{AttributeName: &hash, KeyType: dbtypes.KeyTypeHash}, {AttributeName: &sort, KeyType: dbtypes.KeyTypeRange},
		}
	}
	in.KeySchema = keys("pk", "sk")
	in.GlobalSecondaryIndexes = []dbtypes.GlobalSecondaryIndex{{
		IndexName: aws.String(state.DueIndex), KeySchema: keys("dueShard", "dueKey"),
		Projection: &dbtypes.Projection{ProjectionType: dbtypes.ProjectionTypeKeysOnly},
	}, {
		IndexName: aws.String(state.RecentIndex), KeySchema: keys("recentShard", "recentKey"),
		Projection: &dbtypes.Projection{
			ProjectionType: dbtypes.ProjectionTypeInclude, NonKeyAttributes: []string{"agent", "stage", "audience"},
		},
	}}
	_, err := db.CreateTable(ctx, in)
	if _, exists := errors.AsType[*dbtypes.ResourceInUseException](err); exists {
		return nil
	}
	if err != nil {
		return err
	}
	_, err = db.UpdateTimeToLive(ctx, &dynamodb.UpdateTimeToLiveInput{
		TableName: &name,
		TimeToLiveSpecification: &dbtypes.TimeToLiveSpecification{
			AttributeName: aws.String("ttl"), Enabled: aws.Bool(true),
		},
	})
	return err
}

func (r *Resources) createQueues(ctx context.Context, client *sqs.Client, name string) error {
	dead, err := client.CreateQueue(ctx, &sqs.CreateQueueInput{
		QueueName: aws.String(name + "-dead"), Attributes: map[string]string{"MessageRetentionPeriod": "1209600"},
	})
	if err != nil {
		return err
	}
	attrs, err := client.GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{
		QueueUrl: dead.QueueUrl, AttributeNames: []sqstypes.QueueAttributeName{sqstypes.QueueAttributeNameQueueArn},
	})
	if err != nil {
		return err
	}
	queue, err := client.CreateQueue(ctx, &sqs.CreateQueueInput{QueueName: &name, Attributes: map[string]string{
		"VisibilityTimeout": "960", "MessageRetentionPeriod": "345600",
		"RedrivePolicy": fmt.Sprintf(`{"deadLetterTargetArn":%q,"maxReceiveCount":"100"}`,
			attrs.Attributes["QueueArn"]),
	}})
	if err != nil {
		return err
	}
	r.QueueURL = aws.ToString(queue.QueueUrl)
	r.DeadLetterURL = aws.ToString(dead.QueueUrl)
	return nil
}

func createBucket(ctx context.Context, cfg aws.Config, name string) error {
	client := state.NewS3(cfg)
	if _, err := client.HeadBucket(ctx, &s3.HeadBucketInput{Bucket: &name}); err == nil {
		return nil
	}
	in := &s3.CreateBucketInput{Bucket: &name}
	if cfg.Region != "us-east-1" {
		in.CreateBucketConfiguration = &s3types.CreateBucketConfiguration{
			LocationConstraint: s3types.BucketLocationConstraint(cfg.Region),
		}
	}
	_, err := client.CreateBucket(ctx, in)
	return err
}
