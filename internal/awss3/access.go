package awss3

import (
	"cmp"
	"context"
	"fmt"

	"github.com/Khan/genqlient/graphql"

	"qfleet/internal/py"
	"qfleet/internal/queries"
	"qfleet/internal/secrets"
	"qfleet/internal/spec"
)

// Site is the bundle and its secrets, as a step sees them.
type Site interface {
	GraphQL() graphql.Client
	Secret(ctx context.Context, path string, version int) (*py.Dict, error)
}

// Access is a region, and either a profile or a pair of keys.
type Access struct {
	Region, Profile, KeyID, SecretKey string
}

// FromSecret takes the keys from a secret.
func FromSecret(ctx context.Context, site Site, path string, version int, region string) (Access, error) {
	fields, err := site.Secret(ctx, path, version)
	if err != nil {
		return Access{}, err
	}
	access := Access{Region: region}
	if access.KeyID, err = secrets.Field(fields, spec.SecretRef{Path: path, Field: "aws_access_key_id"}); err != nil {
		return Access{}, err
	}
	access.SecretKey, err = secrets.Field(fields, spec.SecretRef{Path: path, Field: "aws_secret_access_key"})
	return access, err
}

// FromAccount takes the keys from an account's automationToken. No region means
// the account's default.
func FromAccount(ctx context.Context, site Site, name, region string) (Access, error) {
	reply, err := queries.AWSAccount(ctx, site.GraphQL(), name)
	if err != nil {
		return Access{}, fmt.Errorf("AWS account %q: %w", name, err)
	}
	for _, account := range reply.Items {
		if account.Name == name {
			token := account.AutomationToken
			return FromSecret(ctx, site, token.Path, queries.Value(token.Version), cmp.Or(region, account.ResourcesDefaultRegion))
		}
	}
	return Access{}, fmt.Errorf("the bundle has no AWS account %q", name)
}
