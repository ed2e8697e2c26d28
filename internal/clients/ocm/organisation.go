// Package ocm is a small client of OpenShift Cluster Manager's cluster API.
package ocm

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strings"
	"time"

	"qfleet/internal/clients/remote"
	"qfleet/internal/core/fault"
)

// Organisation says how to reach the clusters of one OCM organisation.
type Organisation struct {
	// Name is for messages.
	Name, ID      string
	URL, TokenURL string
	ClientID      string
	ClientSecret  string
}

// Check refuses addresses that are not URLs. It needs no secret.
func (o Organisation) Check() error {
	for _, address := range []string{o.URL, o.TokenURL} {
		if !remote.IsHTTP(address) {
			return fault.Permanentf("OCM organisation %s: %q is not a URL", o.Name, address)
		}
	}
	return nil
}

// Clients holds what the clusters of an organisation share: the token, and the
// list that they are looked up in.
type Clients struct {
	tokens *remote.Cache[identity, string]
	lists  *remote.Cache[identity, *clusterList]
}

// identity has the secret's value, so that a rotated secret gets a new token.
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
	fetched time.Time
	items   []listedCluster
}

// listedCluster has few fields, so that an odd cluster cannot spoil the list.
type listedCluster struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	State string `json:"state"`
}

// Cluster finds a cluster by name. It asks to wait for one that is not listed, or not ready.
func (c *Clients) Cluster(ctx context.Context, org Organisation, name string) (*Cluster, error) {
	api := &client{clients: c, identity: identity{
		url: strings.TrimRight(org.URL, "/"), organisation: org.ID, tokenURL: org.TokenURL, clientID: org.ClientID, secret: org.ClientSecret,
	}}
	for mayRefresh := true; ; mayRefresh = false {
		list, err := c.lists.Get(ctx, api.identity, api.listClusters)
		if err != nil {
			return nil, fmt.Errorf("listing the clusters of OCM organisation %s: %w", org.Name, err)
		}
		id, err := list.find(org.Name, name)
		if err == nil {
			return &Cluster{api: api, path: "/clusters/" + url.PathEscape(id)}, nil
		}
		if !mayRefresh || time.Since(list.fetched) < keepMiss {
			return nil, err
		}
		c.lists.Forget(api.identity)
	}
}

func (c *client) listClusters(ctx context.Context) (*clusterList, time.Duration, error) {
	fetched := time.Now()
	quoted := strings.ReplaceAll(c.organisation, "'", "''")
	search := fmt.Sprintf("organization.id='%s' and managed='true' and product.id in ('osd','rosa','hypershift')", quoted)
	query := url.Values{"search": {search}, "order": {"id asc"}}
	items, err := list(ctx, c, "/clusters", query, func(c listedCluster) string { return c.ID })
	return &clusterList{fetched: fetched, items: items}, keepList, err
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
