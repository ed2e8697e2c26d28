// Package awss3 reaches S3 with the credentials that a site names.
package awss3

import (
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"

	"qfleet/internal/remote"
)

// A profile's files are read again after this long.
const keepClient = 10 * time.Minute

// Clients keeps a client for each Access.
type Clients struct {
	cache *remote.Cache[Access, *s3.Client]
}

// NewClients contacts nothing.
func NewClients() *Clients { return &Clients{cache: remote.NewCache[Access, *s3.Client](64)} }

// Bucket contacts nothing either.
func (c *Clients) Bucket(ctx context.Context, access Access, name string) (*Bucket, error) {
	client, err := c.cache.Get(ctx, access, func(ctx context.Context) (*s3.Client, time.Duration, error) {
		identity := config.WithCredentialsProvider(credentials.NewStaticCredentialsProvider(access.KeyID, access.SecretKey, ""))
		if access.Profile != "" {
			identity = config.WithSharedConfigProfile(access.Profile)
		}
		settings, err := config.LoadDefaultConfig(ctx, identity, config.WithRegion(access.Region),
			config.WithEC2IMDSClientEnableState(imds.ClientDisabled), config.WithLogger(logging.Nop{}))
		if err != nil {
			return nil, 0, fmt.Errorf("the AWS configuration: %w", err)
		}
		return s3.NewFromConfig(settings, func(options *s3.Options) {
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
