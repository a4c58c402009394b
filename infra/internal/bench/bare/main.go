// Bare is the floor for start-up: a handler that links the SDKs that ingress does, and has nothing of Baton's.
package main

import (
	"context"
	"errors"
	"log"
	"net/http"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/slack-go/slack"
)

func main() {
	cfg, err := config.LoadDefaultConfig(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	table := dynamodb.NewFromConfig(cfg)
	queue := sqs.NewFromConfig(cfg)
	bucket := s3.NewFromConfig(cfg)
	vault := secretsmanager.NewFromConfig(cfg)
	// It is never invoked. The calls keep the linker from dropping the SDKs.
	lambda.Start(func(ctx context.Context) error {
		_, secretErr := vault.GetSecretValue(ctx, nil)
		_, slackErr := slack.NewSecretsVerifier(http.Header{}, "")
		_, bucketErr := bucket.PutObject(ctx, nil)
		_, tableErr := table.PutItem(ctx, nil)
		_, queueErr := queue.SendMessage(ctx, nil)
		return errors.Join(secretErr, slackErr, bucketErr, tableErr, queueErr)
	})
}
