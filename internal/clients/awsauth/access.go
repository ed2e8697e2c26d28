// Package awsauth finds the AWS credentials that a site names, and keeps them out of errors.
package awsauth

import (
	"cmp"
	"context"
	"fmt"

	"github.com/Khan/genqlient/graphql"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/smithy-go/logging"

	"qfleet/internal/bundle/queries"
	"qfleet/internal/compat/py"
	"qfleet/internal/core/spec"
	"qfleet/internal/secrets"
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

// Config is for a client of any service. The environment may name its endpoint.
func (a Access) Config(ctx context.Context) (aws.Config, error) {
	identity := config.WithCredentialsProvider(credentials.NewStaticCredentialsProvider(a.KeyID, a.SecretKey, ""))
	if a.Profile != "" {
		identity = config.WithSharedConfigProfile(a.Profile)
	}
	settings, err := config.LoadDefaultConfig(ctx, identity, config.WithRegion(a.Region),
		config.WithEC2IMDSClientEnableState(imds.ClientDisabled), config.WithLogger(logging.Nop{}))
	if err != nil {
		return settings, fmt.Errorf("the AWS configuration: %w", err)
	}
	return settings, nil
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
