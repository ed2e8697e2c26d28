package kube

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"qfleet/internal/core/fault"
	"qfleet/internal/core/slot"
)

// ErrNotServed is wrapped by the error for a kind that the cluster lacks.
var ErrNotServed = errors.New("does not serve")

const (
	catalogLife = 10 * time.Minute
	// A kind that is missing is looked for again sooner: its CRD may have come.
	missLife = 15 * time.Second
)

// catalog is what discovery said at one time.
type catalog struct {
	asked time.Time
	// kinds lists each kind's resources, with a group's preferred version first.
	kinds map[string][]Resource
	// broken holds the groups whose discovery failed.
	broken map[string]bool
}

// Resolve finds the preferred version of a kind.
func (c *Client) Resolve(ctx context.Context, kind Kind) (Resource, error) {
	return c.find(ctx, time.Now().Add(-missLife), kind, "")
}

// ResolveVersion finds the resource of an object. It asks the server before it
// says that there is none.
func (c *Client) ResolveVersion(ctx context.Context, apiVersion, kind string) (Resource, error) {
	gv, err := schema.ParseGroupVersion(apiVersion)
	if err != nil || gv.Version == "" {
		return Resource{}, fault.Permanentf("apiVersion %q is not VERSION or GROUP/VERSION", apiVersion)
	}
	return c.find(ctx, time.Now(), Kind{Name: kind, Group: gv.Group, Qualified: true}, gv.Version)
}

// find trusts a miss only from a catalog that was asked for after missAfter,
// and any other error only from a new one.
func (c *Client) find(ctx context.Context, missAfter time.Time, kind Kind, version string) (Resource, error) {
	start := time.Now()
	known, err := c.catalogSince(ctx, start.Add(-catalogLife))
	if err != nil {
		return Resource{}, err
	}
	found, err := known.find(c.cluster, kind, version)
	if err == nil {
		return found, nil
	}
	if !errors.Is(err, ErrNotServed) {
		missAfter = start.Add(-time.Second / 2) // Less than a step's first backoff.
	}
	if known, err = c.catalogSince(ctx, missAfter); err != nil {
		return Resource{}, err
	}
	return known.find(c.cluster, kind, version)
}

func (c *Client) forgetCatalog() { c.catalog.Store(nil) }

func (k *catalog) find(cluster string, kind Kind, version string) (Resource, error) {
	var matches []Resource
	for _, r := range k.kinds[kind.Name] {
		seen := slices.ContainsFunc(matches, func(m Resource) bool { return m.Group == r.Group })
		otherGroup := kind.Qualified && r.Group != kind.Group
		otherVersion := version != "" && r.Version != version
		if seen || otherGroup || otherVersion {
			continue
		}
		if r.Group == "" {
			return r, nil
		}
		matches = append(matches, r)
	}
	switch {
	case len(matches) == 1:
		return matches[0], nil
	case len(matches) > 1:
		names := make([]string, len(matches))
		for i, r := range matches {
			names[i] = r.Kind + "." + r.Group
		}
		slices.Sort(names)
		return Resource{}, fault.Permanentf("the type %s is ambiguous on cluster %s: write %s", kind, cluster, strings.Join(names, " or "))
	case kind.Qualified && k.broken[kind.Group]:
		return Resource{}, fmt.Errorf("the API %s of cluster %s is not available", kind.Group, cluster)
	case !kind.Qualified && len(k.broken) > 0:
		groups := strings.Join(slices.Sorted(maps.Keys(k.broken)), ", ")
		// It is Premature, as the kind's CRD may be on its way too.
		return Resource{}, fault.Mark(fault.DependencyNotReady, fmt.Errorf("cluster %s cannot say whether it serves %s, as its API %s is not available", cluster, kind, groups))
	}
	name := kind.String()
	if version != "" {
		name += " in version " + version
	}
	return Resource{}, fmt.Errorf("cluster %s %w %s", cluster, ErrNotServed, name)
}

func (c *Client) catalogSince(ctx context.Context, after time.Time) (*catalog, error) {
	if known := c.catalog.Load(); known != nil && !known.asked.Before(after) {
		return known, nil
	}
	// The slot is taken back after the turn is over, or those who wait for the
	// turn would wait for a slot too.
	defer slot.YieldIfSlow(ctx)()
	ctx = slot.Unyielding(ctx)
	select {
	case c.catalogTurn <- struct{}{}:
		defer func() { <-c.catalogTurn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if known := c.catalog.Load(); known != nil && !known.asked.Before(after) {
		return known, nil
	}
	var fresh *catalog
	err := c.call(ctx, false, func(ctx context.Context) error {
		asked := time.Now()
		groups, lists, err := discovery.ServerGroupsAndResourcesWithContext(ctx, c.discovery)
		failed, partial := discovery.GroupDiscoveryFailedErrorGroups(err)
		if err != nil && !partial {
			return err
		}
		fresh = newCatalog(asked, groups, lists, failed)
		if len(fresh.kinds[Namespaces.Kind]) == 0 {
			return errors.New("the core API is missing from the answer")
		}
		return nil
	})
	if fault.Is(err, fault.Unreachable) {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("discovering the APIs of cluster %s: %w", c.cluster, err)
	}
	c.catalog.Store(fresh)
	return fresh, nil
}

func newCatalog(asked time.Time, groups []*metav1.APIGroup, lists []*metav1.APIResourceList, failed map[schema.GroupVersion]error) *catalog {
	k := &catalog{asked: asked, kinds: map[string][]Resource{}, broken: map[string]bool{}}
	for gv := range failed {
		k.broken[gv.Group] = true
	}
	served := map[string][]metav1.APIResource{}
	for _, list := range lists {
		served[list.GroupVersion] = list.APIResources
	}
	for _, group := range groups {
		for _, version := range append([]metav1.GroupVersionForDiscovery{group.PreferredVersion}, group.Versions...) {
			for _, r := range served[version.GroupVersion] {
				// OpenShift's processedtemplates has the kind Template too, but stores nothing.
				if strings.Contains(r.Name, "/") || !slices.Contains(r.Verbs, "get") {
					continue
				}
				k.kinds[r.Kind] = append(k.kinds[r.Kind], Resource{
					Group: group.Name, Version: version.Version, Kind: r.Kind, Plural: r.Name, Namespaced: r.Namespaced,
				})
			}
			delete(served, version.GroupVersion)
		}
	}
	return k
}
