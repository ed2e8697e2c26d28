package source

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"qfleet/internal/bundle"
)

const s3Timeout = 5 * time.Minute

// object is a bundle.json in S3.
type object struct {
	bucket, key string
	client      *s3.Client // made on first use: finding credentials may need the network
}

func (s *Source) openS3(location string, options Options) error {
	bucket, key, _ := strings.Cut(location, "/")
	if bucket == "" || key == "" || strings.ContainsAny(bucket, ":@") {
		return errors.New("a bundle in S3 is given as s3://bucket/key")
	}
	jsonSchemas, _, err := options.readJSONSchemas()
	if err != nil {
		return err
	}
	o := &object{bucket: bucket, key: key}
	var etag *string // of the object that the last snapshot was made of
	s.fetch = func(ctx context.Context, last *Snapshot) (*Snapshot, error) {
		text, tag, err := o.get(ctx, etag)
		if isNotModified(err) && last != nil {
			return last, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", s, err)
		}
		b, err := bundle.Parse(s.name, text)
		if err != nil {
			return nil, err
		}
		latest, err := s.snapshotOf(b, jsonSchemas, last)
		if err == nil {
			etag = tag
		}
		return latest, err
	}
	return nil
}

// get downloads the object, unless it still has that ETag.
func (o *object) get(ctx context.Context, unless *string) (text []byte, etag *string, err error) {
	ctx, cancel := context.WithTimeout(ctx, s3Timeout)
	defer cancel()
	if o.client == nil {
		settings, err := config.LoadDefaultConfig(ctx, config.WithDefaultRegion("us-east-1"))
		if err != nil {
			return nil, nil, err
		}
		o.client = s3.NewFromConfig(settings, func(options *s3.Options) {
			options.UsePathStyle = options.BaseEndpoint != nil
			options.DisableLogOutputChecksumValidationSkipped = true
		})
	}
	out, err := o.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &o.bucket, Key: &o.key, IfNoneMatch: unless})
	if err != nil {
		return nil, nil, err
	}
	defer out.Body.Close()
	text, err = bundle.ReadAll(out.Body, aws.ToInt64(out.ContentLength))
	return text, out.ETag, err
}

func isNotModified(err error) bool {
	var response interface{ HTTPStatusCode() int }
	return errors.As(err, &response) && response.HTTPStatusCode() == http.StatusNotModified
}
