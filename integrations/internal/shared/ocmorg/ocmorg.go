// Package ocmorg reads a cluster's OCM organisation from the bundle, and connects to it.
package ocmorg

import (
	"cmp"
	"context"
	"fmt"

	"qfleet/integrations"
	"qfleet/internal/bundle/compile"
	"qfleet/internal/bundle/queries"
	"qfleet/internal/clients/ocm"
	"qfleet/internal/core/spec"
)

// Organisation says how to reach the clusters of one OCM organisation. It is stored
// in specs, so a change to its JSON changes their fingerprints.
type Organisation struct {
	Name     string         `json:"name"`
	ID       string         `json:"id"`
	URL      string         `json:"url"`
	TokenURL string         `json:"tokenUrl"`
	ClientID string         `json:"clientId"`
	Secret   spec.SecretRef `json:"secret"`
}

// Clusters reads of each cluster file whether it has an organisation, and pools.
var Clusters = compile.NewQuery(compile.Clusters, queries.OCMClusters, (*queries.OCMClustersResponse).GetItems)

var organisations = compile.NewQuery(compile.Clusters, queries.ClusterOrganisations, (*queries.ClusterOrganisationsResponse).GetItems)

// Of returns the organisation of a cluster file that has one. Each
// credential is the organisation's own or else its environment's.
func Of(f *compile.File) (Organisation, error) {
	cluster, err := compile.Lookup(f, organisations, f.Path)
	if err != nil {
		return Organisation{}, err
	}
	org, env := cluster.Ocm, cluster.Ocm.Environment
	return Organisation{
		Name: org.Name, ID: org.OrgId, URL: env.Url,
		TokenURL: cmp.Or(queries.Value(org.AccessTokenUrl), env.AccessTokenUrl),
		ClientID: cmp.Or(queries.Value(org.AccessTokenClientId), env.AccessTokenClientId),
		Secret:   *compile.SecretRef(cmp.Or(org.AccessTokenClientSecret, &env.AccessTokenClientSecret)),
	}, nil
}

// Cluster finds the step's cluster in the organisation. It asks to wait for one that is not ready.
func (o Organisation) Cluster(ctx context.Context, step *integrations.Step) (*ocm.Cluster, error) {
	clients := integrations.Shared(step, ocm.NewClients)
	org := ocm.Organisation{Name: o.Name, ID: o.ID, URL: o.URL, TokenURL: o.TokenURL, ClientID: o.ClientID}
	if err := org.Check(); err != nil {
		return nil, err
	}
	secret, err := step.SecretField(ctx, o.Secret)
	if err != nil {
		return nil, fmt.Errorf("OCM organisation %s: %w", o.Name, err)
	}
	org.ClientSecret = secret
	return clients.Cluster(ctx, org, step.Target.Cluster)
}
