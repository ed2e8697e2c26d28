package mergerequest

import (
	"context"
	"fmt"
	"maps"
	"os"
	"strings"

	"qfleet/integrations/internal/shared/credentials"
	"qfleet/internal/bundle/queries"
	"qfleet/internal/clients/awssqs"
	"qfleet/internal/compat/py"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/plan"
)

// Upstream spells it in lower case.
const queueVariable = "gitlab_pr_submitter_queue_url"

func proposeToQueue(ctx context.Context, site credentials.Site, r Request) (Proposal, error) {
	queue := os.Getenv(queueVariable)
	segments := strings.Split(queue, "/")
	if len(segments) != 5 {
		return Proposal{}, fmt.Errorf("mergeRequestGateway is sqs, so the worker's environment needs %s, as https://HOST/ACCOUNT/QUEUE", queueVariable)
	}
	accounts, err := queries.AWSAccountNames(ctx, site.GraphQL(), segments[3])
	if err != nil {
		return Proposal{}, fmt.Errorf("the account of the queue: %w", err)
	}
	if len(accounts.Items) != 1 {
		return Proposal{}, fmt.Errorf("one AWS account must have the uid %s of %s, and %d do", segments[3], queueVariable, len(accounts.Items))
	}
	access, err := credentials.AWSFromAccount(ctx, site, accounts.Items[0].Name, "")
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
		Do:      func(ctx context.Context) error { return awssqs.Send(ctx, access, queue, string(body)) },
		Preview: func(context.Context, plan.Outlook) (plan.Preview, error) {
			return plan.Preview{After: manifest.Live{"message": string(body)}, Unchecked: "SQS has no dry run"}, nil
		},
	}}, nil
}
