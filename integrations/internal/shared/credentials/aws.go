package credentials

import (
	"cmp"
	"context"
	"fmt"

	"qfleet/internal/bundle/queries"
	"qfleet/internal/clients/awsauth"
	"qfleet/internal/core/spec"
	"qfleet/internal/secrets"
)

// AWSFromSecret takes the keys from a secret.
func AWSFromSecret(ctx context.Context, site Site, path string, version int, region string) (awsauth.Access, error) {
	fields, err := site.Secret(ctx, path, version)
	if err != nil {
		return awsauth.Access{}, err
	}
	access := awsauth.Access{Region: region}
	if access.KeyID, err = secrets.Field(fields, spec.SecretRef{Path: path, Field: "aws_access_key_id"}); err != nil {
		return awsauth.Access{}, err
	}
	access.SecretKey, err = secrets.Field(fields, spec.SecretRef{Path: path, Field: "aws_secret_access_key"})
	return access, err
}

// AWSFromAccount takes the keys from an account's automationToken. No region means
// the account's default.
func AWSFromAccount(ctx context.Context, site Site, name, region string) (awsauth.Access, error) {
	reply, err := queries.AWSAccount(ctx, site.GraphQL(), name)
	if err != nil {
		return awsauth.Access{}, fmt.Errorf("AWS account %q: %w", name, err)
	}
	for _, account := range reply.Items {
		if account.Name == name {
			token := account.AutomationToken
			return AWSFromSecret(ctx, site, token.Path, queries.Value(token.Version), cmp.Or(region, account.ResourcesDefaultRegion))
		}
	}
	return awsauth.Access{}, fmt.Errorf("the bundle has no AWS account %q", name)
}
