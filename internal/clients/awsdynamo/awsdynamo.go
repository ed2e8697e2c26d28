// Package awsdynamo makes clients of DynamoDB.
package awsdynamo

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"

	"qfleet/internal/clients/awsauth"
	"qfleet/internal/clients/remote"
)

// Clients keeps a client for each Access.
type Clients struct {
	cache *remote.Cache[awsauth.Access, *dynamodb.Client]
}

// NewClients contacts nothing.
func NewClients() *Clients {
	return &Clients{cache: remote.NewCache[awsauth.Access, *dynamodb.Client](4)}
}

// Client contacts nothing either. Every request to DynamoDB is a POST, so a read
// must be made under remote.Reading.
func (c *Clients) Client(ctx context.Context, access awsauth.Access) (*dynamodb.Client, error) {
	return c.cache.Get(ctx, access, func(ctx context.Context) (*dynamodb.Client, time.Duration, error) {
		settings, err := access.Config(ctx)
		if err != nil {
			return nil, 0, err
		}
		client := dynamodb.NewFromConfig(settings, func(options *dynamodb.Options) {
			options.HTTPClient = awsauth.Guard(options.HTTPClient)
		})
		return client, time.Hour, nil
	})
}
