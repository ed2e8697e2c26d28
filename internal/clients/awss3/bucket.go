package awss3

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"qfleet/internal/clients/awsauth"
	"qfleet/internal/clients/remote"
)

const (
	callTimeout   = 45 * time.Second
	largestObject = 16 << 20
)

// ErrNoSuchKey is wrapped by the error for an object that S3 itself says is not there.
var ErrNoSuchKey = errors.New("there is no such object")

// Bucket is one bucket.
type Bucket struct {
	name   string
	client *s3.Client
}

// Object is an object as it was read.
type Object struct {
	Body []byte
	ETag string
}

// Address is an object's URL.
func (b *Bucket) Address(key string) string { return "s3://" + b.name + "/" + key }

// Get reads an object.
func (b *Bucket) Get(ctx context.Context, key string) (object Object, _ error) {
	err := b.call(ctx, key, func(ctx context.Context, region func(*s3.Options)) error {
		out, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.name, Key: &key}, region)
		if err != nil {
			return err
		}
		defer out.Body.Close()
		object.ETag = aws.ToString(out.ETag)
		if object.ETag == "" {
			return remote.ErrNonsense // It is the page of something in front of S3.
		}
		object.Body, err = remote.ReadAll(out.Body, largestObject)
		return err
	})
	return object, err
}

// Put writes an object if it still has that ETag or, given none, does not
// exist. It returns the new ETag.
func (b *Bucket) Put(ctx context.Context, key string, body []byte, etag string) (newETag string, _ error) {
	err := b.call(ctx, key, func(ctx context.Context, region func(*s3.Options)) error {
		in := &s3.PutObjectInput{Bucket: &b.name, Key: &key, Body: bytes.NewReader(body), IfMatch: &etag}
		if etag == "" {
			in.IfMatch, in.IfNoneMatch = nil, new("*")
		}
		// The next plan finds out whether a write that got no answer has landed.
		out, err := b.client.PutObject(ctx, in, region, func(o *s3.Options) { o.Retryer = aws.NopRetryer{} })
		if err != nil {
			return err
		}
		newETag = aws.ToString(out.ETag)
		if newETag == "" {
			return remote.ErrNonsense
		}
		return nil
	})
	return newETag, err
}

// FirstPage lists up to 1000 objects whose keys have the prefix, and no slash after it.
func (b *Bucket) FirstPage(ctx context.Context, prefix string) (objects []types.Object, _ error) {
	err := b.call(ctx, prefix, func(ctx context.Context, region func(*s3.Options)) error {
		out, err := b.client.ListObjectsV2(ctx, &s3.ListObjectsV2Input{Bucket: &b.name, Prefix: &prefix, Delimiter: new("/")}, region)
		if err == nil {
			objects = out.Contents
		}
		return err
	})
	return objects, err
}

// call makes a request. Like boto3, and unlike the SDK, it follows S3 to the
// bucket's real region.
func (b *Bucket) call(ctx context.Context, key string, request func(context.Context, func(*s3.Options)) error) error {
	// The SDK also waits outside its requests: between retries, and for a profile's credentials.
	ctx, done := remote.Yield(ctx)
	defer done()
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err := request(ctx, func(*s3.Options) {})
	if refusal := awsauth.Refusal(err); refusal != nil {
		region := refusal.Header.Get("X-Amz-Bucket-Region")
		if region != "" && region != b.client.Options().Region {
			err = request(ctx, func(o *s3.Options) { o.Region = region })
		}
	}
	if _, absent := errors.AsType[*types.NoSuchKey](err); absent {
		err = ErrNoSuchKey
	}
	if err != nil {
		return fmt.Errorf("%s: %w", b.Address(key), awsauth.Describe(err))
	}
	return nil
}
