package mergerequest

import (
	"context"
	"fmt"
	"maps"
	"os"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"qfleet/internal/bundle/queries"
	"qfleet/internal/clients/awsauth"
	"qfleet/internal/compat/py"
	"qfleet/internal/core/permit"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/plan"
)

// Upstream spells it in lower case.
const queueVariable = "gitlab_pr_submitter_queue_url"

func proposeToQueue(ctx context.Context, site Site, r Request) (Proposal, error) {
	queue := os.Getenv(queueVariable)
	segments := strings.Split(queue, "/")
	if len(segments) != 5 {
		return Proposal{}, fmt.Errorf("mergeRequestGateway is sqs, so the worker's environment needs %s, as https://HOST/ACCOUNT/QUEUE", queueVariable)
	}
	accounts, err := queries.AWSAccountNames(ctx, site.GraphQL(), segments[3])
	if err != nil {
		return Proposal{}, fmt.Errorf("the account of the queue: %w", err)
	} else if len(accounts.Items) != 1 {
		return Proposal{}, fmt.Errorf("one AWS account must have the uid %s of %s, and %d do", segments[3], queueVariable, len(accounts.Items))
	}
	access, err := awsauth.FromAccount(ctx, site, accounts.Items[0].Name, "")
	if err != nil {
		return Proposal{}, err
	}
	message := maps.Clone(r.Message)
	message["pr_type"] = r.Type
	body, err := py.MarshalJSON(py.FromPlain(message))
	if err != nil {
		return Proposal{}, err
	}
	return Proposal{Blind: true, Submit: &plan.Action{
		Summary: plan.Summary{Verb: plan.Create, Kind: Kind, Name: r.Title, Detail: "by way of the queue " + segments[4]},
		Do:      func(ctx context.Context) error { return send(ctx, access, queue, string(body)) },
		Preview: func(context.Context, plan.Outlook) (plan.Preview, error) {
			return plan.Preview{After: manifest.Live{"message": string(body)}, Unchecked: "SQS has no dry run"}, nil
		},
	}}, nil
}

func send(ctx context.Context, access awsauth.Access, queue, body string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	config, err := access.Config(ctx)
	if err == nil {
		err = permit.MayWrite(ctx)
	}
	if err != nil {
		return err
	}
	// A retry would come without asking again.
	client := sqs.NewFromConfig(config, func(o *sqs.Options) { o.Retryer = aws.NopRetryer{} })
	_, err = client.SendMessage(ctx, &sqs.SendMessageInput{QueueUrl: &queue, MessageBody: &body})
	return awsauth.Describe(err)
}
