package lookup

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"qfleet/integrations/internal/shared/credentials"
	"qfleet/internal/clients/awsauth"
	"qfleet/internal/clients/awss3"
)

type s3Path struct {
	access       awsauth.Access
	bucket, path string
}

func (l *Lookups) bucket(ctx context.Context, site credentials.Site, account, name, region string) (*awss3.Bucket, awsauth.Access, error) {
	access, err := credentials.AWSFromAccount(ctx, site, account, region)
	if err != nil {
		return nil, access, err
	}
	bucket, err := l.buckets.Bucket(ctx, access, name)
	return bucket, access, err
}

// S3 returns the text of an object, read with the keys of an AWS account of the
// bundle. No region means the account's default.
func (l *Lookups) S3(ctx context.Context, site credentials.Site, account, bucket, key, region string) (string, error) {
	b, access, err := l.bucket(ctx, site, account, bucket, region)
	if err != nil {
		return "", err
	}
	return l.objects.Get(ctx, s3Path{access, bucket, key}, func(ctx context.Context) (string, time.Duration, error) {
		object, err := b.Get(ctx, key)
		if err != nil {
			return "", 0, err
		}
		text, err := asText(object.Body)
		if err != nil {
			return "", 0, fmt.Errorf("s3://%s/%s: %w", bucket, key, err)
		}
		return text, keepAnswer, nil
	})
}

// S3List returns the keys that have the prefix and no slash after it, newest
// first. As upstream it sees only S3's first page of 1000, since more would
// change rendered text, and takes an empty list for an error.
func (l *Lookups) S3List(ctx context.Context, site credentials.Site, account, bucket, prefix, region string) ([]string, error) {
	b, access, err := l.bucket(ctx, site, account, bucket, region)
	if err != nil {
		return nil, err
	}
	keys, err := l.listings.Get(ctx, s3Path{access, bucket, prefix}, func(ctx context.Context) ([]string, time.Duration, error) {
		objects, err := b.FirstPage(ctx, prefix)
		if err != nil {
			return nil, 0, err
		}
		if len(objects) == 0 {
			return nil, 0, fmt.Errorf("s3://%s/%s: no object has that prefix and no slash after it", bucket, prefix)
		}
		slices.SortStableFunc(objects, func(a, b types.Object) int {
			return aws.ToTime(b.LastModified).Compare(aws.ToTime(a.LastModified))
		})
		keys := make([]string, len(objects))
		for i, object := range objects {
			keys[i] = aws.ToString(object.Key)
		}
		return keys, keepAnswer, nil
	})
	return slices.Clone(keys), err
}
