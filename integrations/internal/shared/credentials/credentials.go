// Package credentials finds, in the bundle and the secret store, what the clients
// of internal/clients are given.
package credentials

import (
	"context"

	"github.com/Khan/genqlient/graphql"

	"qfleet/internal/compat/py"
	"qfleet/internal/core/spec"
)

// Site is the bundle and its secrets, as a step sees them. Ask it at each use, even
// if a client or its answer is cached: that is how the step comes to depend on the
// file that names the credentials, and how they come to be masked.
type Site interface {
	GraphQL() graphql.Client
	Secret(ctx context.Context, path string, version int) (*py.Dict, error)
	SecretField(context.Context, spec.SecretRef) (string, error)
}
