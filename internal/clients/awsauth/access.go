// Package awsauth configures AWS clients from credentials, and keeps those out of errors.
package awsauth

import (
	"context"
	"fmt"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/smithy-go/logging"

	"qfleet/internal/clients/remote"
)

// Access is a region, and either a profile or a pair of keys.
type Access struct {
	Region, Profile, KeyID, SecretKey string
}

// Config is for a client of any service, which must also be given Guard. The
// environment may name its endpoint.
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

// Guard sends the requests of an SDK client through remote.Transport. The SDK's own
// client still makes the connections, so AWS_CA_BUNDLE and its rules for redirects hold.
func Guard(client aws.HTTPClient) aws.HTTPClient {
	return guarded{remote.Transport{Base: sdkTransport{client}}}
}

type guarded struct{ transport remote.Transport }

func (g guarded) Do(request *http.Request) (*http.Response, error) {
	return g.transport.RoundTrip(request)
}

type sdkTransport struct{ client aws.HTTPClient }

func (t sdkTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	return t.client.Do(request)
}
