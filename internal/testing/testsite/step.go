package testsite

import (
	"context"

	"github.com/Khan/genqlient/graphql"
	"github.com/stretchr/testify/require"

	"qfleet/internal/base/config"
	"qfleet/internal/bundle/source"
	"qfleet/internal/compat/py"
	"qfleet/internal/core/spec"
	"qfleet/internal/secrets"
)

// Step reads the checkout and config.toml as a step would.
type Step struct {
	// Queries counts the calls of GraphQL.
	Queries int

	client graphql.Client
	tables secrets.Tables
}

// Step returns a Step on the site as it is now.
func (s *Site) Step() *Step {
	s.t.Helper()
	src, err := source.Open(s.Checkout, source.Options{})
	require.NoError(s.t, err)
	snapshot, err := src.Latest(s.t.Context())
	require.NoError(s.t, err)
	file, err := config.Load(s.Config)
	require.NoError(s.t, err)
	return &Step{client: snapshot.Client(), tables: secrets.Tables{Config: file}}
}

// GraphQL queries the checkout.
func (s *Step) GraphQL() graphql.Client {
	s.Queries++
	return s.client
}

// Secret reads a table of config.toml.
func (s *Step) Secret(ctx context.Context, path string, version int) (*py.Dict, error) {
	return s.tables.Read(ctx, path, version)
}

// SecretField reads one field of such a table.
func (s *Step) SecretField(ctx context.Context, ref spec.SecretRef) (string, error) {
	fields, err := s.Secret(ctx, ref.Path, ref.Version)
	if err != nil {
		return "", err
	}
	return secrets.Field(fields, ref)
}

// AWSKeys writes the secret aws/NAME, whose key ID is the name.
func (s *Site) AWSKeys(name string) {
	s.Configure("[aws.%[1]s]\naws_access_key_id = %[1]q\naws_secret_access_key = 'dummy'", name)
}

// AWSAccount writes an account file, and its AWSKeys.
func (s *Site) AWSAccount(name, region string) {
	s.AWSKeys(name)
	s.Write("data/aws/"+name+".yml", "$schema: /aws/account-1.yml", "name: "+name, "resourcesDefaultRegion: "+region, "automationToken: {path: aws/"+name+", field: all}")
}
