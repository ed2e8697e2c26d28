// Package clients_test holds every client to the rules of remote.Transport.
package clients_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"qfleet/internal/base/config"
	"qfleet/internal/clients/awsauth"
	"qfleet/internal/clients/awsdynamo"
	"qfleet/internal/clients/awss3"
	"qfleet/internal/clients/awssqs"
	"qfleet/internal/clients/githubapi"
	"qfleet/internal/clients/gitlabapi"
	"qfleet/internal/clients/jenkins"
	"qfleet/internal/clients/ocm"
	"qfleet/internal/clients/registry"
	"qfleet/internal/clients/remote"
	"qfleet/internal/clients/slackapi"
	"qfleet/internal/clients/vault"
	"qfleet/internal/core/permit"
	"qfleet/internal/core/slot"
)

// call makes one request to the server at url.
type call func(ctx context.Context, t *testing.T, url string) error

var access = awsauth.Access{Region: "us-east-1", KeyID: "id", SecretKey: "key"}

var reads = map[string]call{
	"Get": func(ctx context.Context, _ *testing.T, url string) error {
		_, err := remote.Get(ctx, url, 1, nil)
		return err
	},
	"GitHub": func(ctx context.Context, t *testing.T, _ string) error {
		repository, err := githubapi.NewClients().Repository(t.Context(), "token", "acme", "shop")
		require.NoError(t, err)
		_, err = repository.Resolve(ctx, "main")
		return err
	},
	"Jenkins": func(ctx context.Context, _ *testing.T, url string) error {
		_, err := jenkins.New().Builds(ctx, fmt.Sprintf("[jenkins]\nurl = %q", url), "job", time.Time{})
		return err
	},
	"OCM": func(ctx context.Context, _ *testing.T, url string) error {
		_, err := ocm.NewClients().Cluster(ctx, ocm.Organisation{URL: url, TokenURL: url}, "east")
		return err
	},
	"registry": func(ctx context.Context, _ *testing.T, url string) error {
		_, err := registry.Credentials{}.Digest(ctx, strings.TrimPrefix(url, "http://")+"/acme/shop:1")
		return err
	},
	"Vault": func(ctx context.Context, _ *testing.T, url string) error {
		table := config.Vault{Server: url, RoleID: "role", SecretID: "secret"}
		_, err := vault.New(vault.Config{Vault: table, File: "config.toml"}).Read(ctx, "kv/a", 0)
		return err
	},
}

var writes = map[string]call{
	"DynamoDB": func(ctx context.Context, t *testing.T, _ string) error {
		client, err := awsdynamo.NewClients().Client(t.Context(), access)
		require.NoError(t, err)
		_, err = client.DeleteTable(ctx, &dynamodb.DeleteTableInput{TableName: new("table")})
		return awsauth.Describe(err)
	},
	"GitLab": func(ctx context.Context, t *testing.T, url string) error {
		api, err := gitlabapi.New(gitlabapi.Config{URL: url, Token: "token"})
		require.NoError(t, err)
		_, err = api.Branches.DeleteBranch("acme/shop", "main", gitlab.WithContext(ctx))
		return gitlabapi.Describe(err)
	},
	"S3": func(ctx context.Context, t *testing.T, _ string) error {
		bucket, err := awss3.NewClients().Bucket(t.Context(), access, "bucket")
		require.NoError(t, err)
		_, err = bucket.Put(ctx, "key", []byte("body"), "")
		return err
	},
	"Slack": func(ctx context.Context, _ *testing.T, url string) error {
		return slackapi.New(url, "token").Post(ctx, slackapi.Message{Channel: "deploys", Text: "text"})
	},
	"SQS": func(ctx context.Context, _ *testing.T, url string) error {
		return awssqs.Send(ctx, access, url+"/1/queue", "body")
	},
}

// serve starts a server, and points the clients that take their address from the environment at it.
func serve(t *testing.T, handler http.HandlerFunc) (url string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	t.Setenv("GITHUB_API", server.URL)
	t.Setenv("AWS_ENDPOINT_URL", server.URL)
	return server.URL
}

func TestNoClientHoldsASlotWhileItsHostHangs(t *testing.T) {
	for _, calls := range []map[string]call{reads, writes} {
		for name, call := range calls {
			t.Run(name, func(t *testing.T) {
				freed := make(chan struct{})
				free := sync.OnceFunc(func() { close(freed) })
				url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
					<-freed
					w.WriteHeader(http.StatusForbidden)
				})
				defer free()

				ctx, cancel := context.WithTimeout(permit.Grant(t.Context(), func() error { return nil }), 20*time.Second)
				defer cancel()
				ctx = slot.YieldWhenSlow(ctx, free, func(context.Context) bool { return true })
				assert.ErrorContains(t, call(ctx, t, url), "403", "the host answers once the slot is free")
			})
		}
	}
}

func TestNoClientWritesWithoutAPermit(t *testing.T) {
	lost := errors.New("the lease is lost")
	for name, call := range writes {
		t.Run(name, func(t *testing.T) {
			url := serve(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s %s has arrived", r.Method, r.URL) })
			assert.ErrorIs(t, call(permit.Grant(t.Context(), func() error { return lost }), t, url), lost)
		})
	}
}
