// Package awss3 reads and writes objects in S3.
package awss3

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"qfleet/internal/clients/awsauth"
	"qfleet/internal/clients/remote"
)

// A profile's files are read again after this long.
const keepClient = 10 * time.Minute

// Clients keeps a client for each Access.
type Clients struct {
	cache *remote.Cache[awsauth.Access, *s3.Client]
}

// NewClients contacts nothing.
func NewClients() *Clients { return &Clients{cache: remote.NewCache[awsauth.Access, *s3.Client](64)} }

// Bucket contacts nothing either.
func (c *Clients) Bucket(ctx context.Context, access awsauth.Access, name string) (*Bucket, error) {
	client, err := c.cache.Get(ctx, access, func(ctx context.Context) (*s3.Client, time.Duration, error) {
		settings, err := access.Config(ctx)
		if err != nil {
			return nil, 0, err
		}
		return s3.NewFromConfig(settings, func(options *s3.Options) {
			options.HTTPClient = awsauth.Guard(options.HTTPClient)
			options.UsePathStyle = options.BaseEndpoint != nil
			// Not every store that speaks S3 knows the newer checksums.
			options.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		}), keepClient, nil
	})
	if err != nil {
		return nil, err
	}
	return &Bucket{name: name, client: client}, nil
}
