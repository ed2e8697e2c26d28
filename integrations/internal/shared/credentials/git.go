package credentials

import (
	"context"
	"fmt"
	"strings"

	"qfleet/internal/bundle/compile"
	"qfleet/internal/bundle/queries"
	"qfleet/internal/clients/gitlabapi"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
	"qfleet/internal/secrets"
)

// GitHubToken is the token of the bundle's default GitHub org.
func GitHubToken(ctx context.Context, site Site) (string, error) {
	reply, err := queries.GitHubOrgs(ctx, site.GraphQL())
	if err != nil {
		return "", fmt.Errorf("the default GitHub org: %w", err)
	}
	var tokens []queries.SecretRef
	for _, org := range reply.Items {
		if queries.Value(org.Default) {
			tokens = append(tokens, org.Token)
		}
	}
	if len(tokens) != 1 {
		return "", fmt.Errorf("one GitHub org must have default: true, and %d do", len(tokens))
	}
	ref := spec.SecretRef{Path: tokens[0].Path, Field: tokens[0].Field}
	if len(reply.Settings) > 0 && reply.Settings[0].Vault { // The tables of config.toml know no format.
		ref.Format = queries.Value(tokens[0].Format)
	}
	fields, err := site.Secret(ctx, ref.Path, queries.Value(tokens[0].Version))
	if err != nil {
		return "", fmt.Errorf("the default GitHub org: %w", err)
	}
	token, err := secrets.Field(fields, ref)
	return strings.TrimSpace(token), err
}

// GitLab returns a client of the bundle's GitLab instance. It does not contact GitLab.
func GitLab(ctx context.Context, site Site) (*gitlabapi.Instance, error) {
	reply, err := queries.GitLabInstances(ctx, site.GraphQL())
	if err != nil {
		return nil, fmt.Errorf("the GitLab instance: %w", err)
	}
	if len(reply.Items) == 0 {
		return nil, fault.Permanentf("there is no GitLab instance ($schema: /dependencies/gitlab-instance-1.yml)")
	}
	return connectGitLab(ctx, site, reply, 0)
}

// connectGitLab returns a client of the i-th instance.
func connectGitLab(ctx context.Context, site Site, instances *queries.GitLabInstancesResponse, i int) (*gitlabapi.Instance, error) {
	file := instances.Items[i]
	token, err := site.SecretField(ctx, *compile.SecretRef(&file.Token))
	if err != nil {
		return nil, fmt.Errorf("the GitLab instance: %w", err)
	}
	return gitlabapi.New(gitlabapi.Config{
		URL:           file.Url,
		Token:         token,
		SkipTLSVerify: file.SslVerify != nil && !*file.SslVerify,
	})
}
