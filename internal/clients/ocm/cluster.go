package ocm

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
)

// Cluster is a cluster that OCM has ready.
type Cluster struct {
	api  *client
	path string
}

// Kubeconfig returns the cluster's administrator kubeconfig.
func (c *Cluster) Kubeconfig(ctx context.Context) (string, error) {
	var credentials struct {
		Kubeconfig string `json:"kubeconfig"`
	}
	err := c.api.call(ctx, http.MethodGet, c.path+"/credentials", nil, &credentials)
	if err == nil && credentials.Kubeconfig == "" {
		err = errors.New("OCM has none")
	}
	if err != nil {
		return "", fmt.Errorf("the cluster's kubeconfig: %w", err)
	}
	return credentials.Kubeconfig, nil
}

// Pool is a machine pool or a node pool. Its JSON is not OCM's: it is stored in specs,
// so a change to it changes their fingerprints.
type Pool struct {
	ID           string `json:"id"`
	InstanceType string `json:"instanceType"`
	// Subnet is only for node pools.
	Subnet string `json:"subnet,omitempty"`
	// Replicas counts only without Autoscale.
	Replicas  int               `json:"replicas"`
	Autoscale *Bounds           `json:"autoscale,omitempty"`
	Labels    map[string]string `json:"labels,omitempty"`
	Taints    []Taint           `json:"taints,omitempty"`
	// Nodes is how many there are now. OCM says so only of node pools.
	Nodes *int `json:"-"`
}

// Bounds are those of autoscaling.
type Bounds struct {
	Min int `json:"min"`
	Max int `json:"max"`
}

// Taint is a taint of a pool's nodes.
type Taint struct {
	Key    string `json:"key"`
	Value  string `json:"value"`
	Effect string `json:"effect"`
}

// Pools is one of a cluster's two collections of pools.
type Pools struct {
	api    *client
	path   string
	hosted bool
}

// Pools returns the node pools of a hosted control plane, or else the machine pools.
func (c *Cluster) Pools(hosted bool) Pools {
	if hosted {
		return Pools{api: c.api, path: c.path + "/node_pools", hosted: true}
	}
	return Pools{api: c.api, path: c.path + "/machine_pools"}
}

// listedPool has the fields of both kinds.
type listedPool struct {
	ID           string `json:"id"`
	InstanceType string `json:"instance_type"`
	AWS          struct {
		InstanceType string `json:"instance_type"`
	} `json:"aws_node_pool"`
	Subnet      string `json:"subnet"`
	Replicas    int    `json:"replicas"`
	Autoscaling *struct {
		MinReplicas int `json:"min_replicas"`
		MaxReplicas int `json:"max_replicas"`
		MinReplica  int `json:"min_replica"`
		MaxReplica  int `json:"max_replica"`
	} `json:"autoscaling"`
	Labels map[string]string `json:"labels"`
	Taints []Taint           `json:"taints"`
	Status *struct {
		CurrentReplicas int `json:"current_replicas"`
	} `json:"status"`
}

// List reads all the pools, or fails.
func (p Pools) List(ctx context.Context) ([]Pool, error) {
	query := url.Values{}
	if p.hosted { // Machine pools take no order.
		query.Set("order", "id asc")
	}
	items, err := list(ctx, p.api, p.path, query, func(item listedPool) string { return item.ID })
	if err != nil {
		return nil, fmt.Errorf("listing the pools: %w", err)
	}
	pools := make([]Pool, len(items))
	for i, item := range items {
		if item.ID == "" {
			return nil, errors.New("listing the pools: OCM lists one without an id")
		}
		pool := Pool{ID: item.ID, InstanceType: item.InstanceType, Replicas: item.Replicas, Labels: item.Labels, Taints: item.Taints}
		if p.hosted {
			pool.InstanceType, pool.Subnet = item.AWS.InstanceType, item.Subnet
		}
		if scaling := item.Autoscaling; scaling != nil {
			pool.Replicas = 0
			pool.Autoscale = &Bounds{Min: max(scaling.MinReplicas, scaling.MinReplica), Max: max(scaling.MaxReplicas, scaling.MaxReplica)}
		}
		if item.Status != nil {
			pool.Nodes = &item.Status.CurrentReplicas
		}
		pools[i] = pool
	}
	return pools, nil
}

// body has what can change. Of replicas and autoscaling, the unused one is null.
func (p Pools) body(pool Pool) map[string]any {
	body := map[string]any{"id": pool.ID, "replicas": pool.Replicas, "autoscaling": nil}
	if bounds := pool.Autoscale; bounds != nil {
		minKey, maxKey := "min_replicas", "max_replicas"
		if p.hosted {
			minKey, maxKey = "min_replica", "max_replica"
		}
		body["replicas"] = nil
		body["autoscaling"] = map[string]int{minKey: bounds.Min, maxKey: bounds.Max}
	}
	if len(pool.Labels) > 0 {
		body["labels"] = pool.Labels
	}
	if len(pool.Taints) > 0 {
		body["taints"] = pool.Taints
	}
	return body
}

// Create adds a pool.
func (p Pools) Create(ctx context.Context, pool Pool) error {
	body := p.body(pool)
	if p.hosted {
		body["aws_node_pool"] = map[string]string{"instance_type": pool.InstanceType}
	} else {
		body["instance_type"] = pool.InstanceType
	}
	if pool.Subnet != "" {
		body["subnet"] = pool.Subnet
	}
	if len(pool.Taints) == 0 {
		body["taints"] = []Taint{}
	}
	return p.api.call(ctx, http.MethodPost, p.path, body, nil)
}

// Update gives the pool that is live the size, labels and taints of another.
func (p Pools) Update(ctx context.Context, live, pool Pool) error {
	// OCM keeps what a body leaves out.
	body := p.body(pool)
	if len(pool.Labels) == 0 {
		body["labels"] = map[string]string{}
	}
	if len(pool.Taints) == 0 && len(live.Taints) > 0 {
		body["taints"] = []Taint{}
	}
	return p.api.call(ctx, http.MethodPatch, p.path+"/"+url.PathEscape(pool.ID), body, nil)
}

// Delete deletes a pool. One that is already gone counts as deleted.
func (p Pools) Delete(ctx context.Context, id string) error {
	err := p.api.call(ctx, http.MethodDelete, p.path+"/"+url.PathEscape(id), nil, nil)
	if statusOf(err) == http.StatusNotFound {
		return nil
	}
	return err
}
