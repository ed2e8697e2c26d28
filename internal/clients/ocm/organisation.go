// Package ocm is a small client of OpenShift Cluster Manager's cluster API.
package ocm

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strings"
	"time"

	"qfleet/internal/bundle/compile"
	"qfleet/internal/bundle/queries"
	"qfleet/internal/clients/remote"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
)

// Organisation says how to reach the clusters of one OCM organisation.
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

// OrganisationOf returns the organisation of a cluster file that has one. Each
// credential is the organisation's own or else its environment's.
func OrganisationOf(f *compile.File) (Organisation, error) {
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

// Secrets is how a step reads them.
type Secrets interface {
	SecretField(context.Context, spec.SecretRef) (string, error)
}

// Clients holds what the clusters of an organisation share: the token, and the
// list that they are looked up in.
type Clients struct {
	tokens *remote.Cache[identity, string]
	lists  *remote.Cache[identity, *clusterList]
}

// identity has the secret's value, so that a rotation starts afresh.
type identity struct{ url, organisation, tokenURL, clientID, secret string }

// NewClients contacts nothing.
func NewClients() *Clients {
	return &Clients{tokens: remote.NewCache[identity, string](256), lists: remote.NewCache[identity, *clusterList](256)}
}

const (
	// What the list says of a cluster that is ready is trusted for this long.
	keepList = time.Minute
	// Of any other it is trusted for this long, as somebody is waiting.
	keepMiss = 2 * time.Second
)

type clusterList struct {
	asked time.Time
	items []listedCluster
}

// listedCluster has few fields, so that an odd cluster cannot spoil the list.
type listedCluster struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	State string `json:"state"`
}

// Cluster finds a cluster by name. It asks to wait for one that is not listed, or not ready.
func (c *Clients) Cluster(ctx context.Context, secrets Secrets, org Organisation, name string) (*Cluster, error) {
	for _, address := range []string{org.URL, org.TokenURL} {
		if u, err := url.Parse(address); err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
			return nil, fault.Permanentf("OCM organisation %s: %q is not a URL", org.Name, address)
		}
	}
	secret, err := secrets.SecretField(ctx, org.Secret)
	if err != nil {
		return nil, fmt.Errorf("OCM organisation %s: %w", org.Name, err)
	}
	api := &client{clients: c, identity: identity{strings.TrimRight(org.URL, "/"), org.ID, org.TokenURL, org.ClientID, secret}}
	for again := true; ; again = false {
		list, err := c.lists.Get(ctx, api.identity, api.listClusters)
		if err != nil {
			return nil, fmt.Errorf("listing the clusters of OCM organisation %s: %w", org.Name, err)
		}
		id, err := list.find(org.Name, name)
		if err == nil {
			return &Cluster{api: api, path: "/clusters/" + url.PathEscape(id)}, nil
		}
		if !again || time.Since(list.asked) < keepMiss {
			return nil, err
		}
		c.lists.Forget(api.identity)
	}
}

func (c *client) listClusters(ctx context.Context) (*clusterList, time.Duration, error) {
	asked := time.Now()
	search := fmt.Sprintf("organization.id='%s' and managed='true' and product.id in ('osd','rosa','hypershift')", strings.ReplaceAll(c.organisation, "'", "''"))
	items, err := list(ctx, c, "/clusters", url.Values{"search": {search}, "order": {"id asc"}}, func(c listedCluster) string { return c.ID })
	return &clusterList{asked: asked, items: items}, keepList, err
}

func (l *clusterList) find(organisation, name string) (id string, _ error) {
	var found *listedCluster
	for i, item := range l.items {
		switch {
		case item.Name != name:
		// A cluster that is being replaced lingers beside its successor.
		case found == nil || found.State == "uninstalling":
			found = &l.items[i]
		case item.State != "uninstalling":
			return "", fmt.Errorf("OCM organisation %s has two clusters named %s: %s and %s", organisation, name, found.ID, item.ID)
		}
	}
	switch {
	case found == nil:
		return "", fault.Waitf("OCM organisation %s does not list a cluster %s yet", organisation, name)
	case found.State != "ready":
		return "", fault.Waitf("cluster %s is not ready: its state in OCM is %s", name, cmp.Or(found.State, "unknown"))
	}
	return found.ID, nil
}
