// Package awssqs sends messages to SQS.
package awssqs

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"qfleet/internal/clients/awsauth"
)

// Send makes one attempt, since one that gets no answer may have been delivered.
func Send(ctx context.Context, access awsauth.Access, queueURL, body string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	config, err := access.Config(ctx)
	if err != nil {
		return err
	}
	client := sqs.NewFromConfig(config, func(options *sqs.Options) {
		options.HTTPClient = awsauth.Guard(options.HTTPClient)
		options.Retryer = aws.NopRetryer{}
	})
	_, err = client.SendMessage(ctx, &sqs.SendMessageInput{QueueUrl: &queueURL, MessageBody: &body})
	return awsauth.Describe(err)
}
