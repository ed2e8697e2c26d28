package integrations

import (
	"context"
	"fmt"

	"qfleet/integrations/internal/shared/lookup"
	"qfleet/internal/bundle/queries"
	"qfleet/internal/compat/py"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
	"qfleet/internal/render/templates"
)

// Lookups is a template's way out.
func (s *Step) Lookups() templates.Lookups { return lookups{s} }

type lookups struct{ step *Step }

// outside is fetched only on use, as it makes every resync run the step.
func (l lookups) outside() *lookup.Lookups { return Shared(l.step, lookup.New) }

func (l lookups) Secret(ctx context.Context, path string, version int) (*py.Dict, error) {
	return l.step.Secret(ctx, path, version)
}

func (l lookups) GitHub(ctx context.Context, repo, path, ref string) (string, error) {
	return l.outside().GitHub(ctx, l.step, repo, path, ref)
}

func (l lookups) S3(ctx context.Context, account, bucket, key, region string) (string, error) {
	return l.outside().S3(ctx, l.step, account, bucket, key, region)
}

func (l lookups) S3List(ctx context.Context, account, bucket, prefix, region string) ([]string, error) {
	return l.outside().S3List(ctx, l.step, account, bucket, prefix, region)
}

func (l lookups) Reachable(ctx context.Context, url string) (bool, error) {
	return l.outside().Reachable(ctx, url)
}

func (l lookups) ResourceFile(ctx context.Context, path string) (string, error) {
	if path == "" { // The server would answer with every file.
		return "", fault.Permanentf("the path of the query's file is empty")
	}
	reply, err := queries.ResourceContent(ctx, l.step.GraphQL(), path)
	if err != nil && !fault.Is(err, fault.Permanent) {
		return "", fmt.Errorf("reading %s: %w", path, err)
	}
	if err != nil || len(reply.Items) != 1 {
		return "", fault.Permanentf("%s does not exist below resources/", path)
	}
	return reply.Items[0].Content, nil
}

func (l lookups) Query(ctx context.Context, query string) ([]byte, error) {
	return l.step.query(ctx, spec.Query{Text: query})
}
