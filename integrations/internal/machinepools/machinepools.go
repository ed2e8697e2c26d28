// Package machinepools is ocm-machine-pools: it keeps a cluster's machine pools,
// or node pools, in OCM.
package machinepools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"qfleet/integrations"
	"qfleet/integrations/internal/shared/ocmorg"
	"qfleet/internal/bundle/compile"
	"qfleet/internal/bundle/queries"
	"qfleet/internal/clients/ocm"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
	"qfleet/internal/kube/manifest"
)

// Integration is ocm-machine-pools.
var Integration = &integrations.Integration{
	Name:    "ocm-machine-pools",
	Options: []integrations.Option{{Name: replacementWait, Check: integrations.IsDuration}},
	Desired: []compile.Reader{compile.Read(ocmorg.Clusters, desired)},
	Show:    show,
	Inspect: integrations.InspectShown,
	Plan:    planPools,
}

var details = compile.NewQuery(compile.Clusters, queries.PoolClusters, (*queries.PoolClustersResponse).GetItems)

// wanted is what a cluster's file says of its pools.
type wanted struct {
	// Problem, unless empty, is why the rest is not known. It fails the step for good.
	Problem      string              `json:"problem,omitempty"`
	Organisation ocmorg.Organisation `json:"organisation,omitzero"`
	Product      string              `json:"product,omitempty"`
	Hosted       bool                `json:"hosted,omitempty"`
	Pools        []pool              `json:"pools,omitempty"`

	file string
}

type pool struct {
	ocm.Pool
	// Problem, unless empty, is why the pool is left as it is. No pool is then deleted.
	Problem string `json:"problem,omitempty"`
}

func desired(f *compile.File, c *queries.OCMCluster) error {
	if c.Ocm == nil || c.MachinePools == nil {
		return nil
	}
	w, err := read(f)
	if err != nil {
		w = wanted{Problem: err.Error()}
	}
	var critical []string
	for _, p := range w.Pools {
		critical = append(critical, p.ID)
	}
	return f.WantCritical(spec.ClusterTarget(c.Name), w, critical)
}

func read(f *compile.File) (w wanted, err error) {
	if w.Organisation, err = ocmorg.Of(f); err != nil {
		return w, err
	}
	cluster, err := compile.Lookup(f, details, f.Path)
	if err != nil {
		return w, err
	}
	w.Product = queries.Value(cluster.Spec).Product
	if w.Product != "osd" && w.Product != "rosa" {
		return w, fmt.Errorf("%s: spec.product must be osd or rosa for a cluster to have machinePools", f.Path)
	}
	w.Hosted = w.Product == "rosa" && queries.Value(cluster.Spec.Hypershift)
	for _, entry := range cluster.MachinePools {
		// Of two with one id, the last counts.
		w.Pools = append(slices.DeleteFunc(w.Pools, func(p pool) bool { return p.ID == entry.Id }), readPool(entry, w.Hosted))
	}
	return w, nil
}

func readPool(entry queries.MachinePool, hosted bool) pool {
	p := pool{Pool: ocm.Pool{ID: entry.Id, InstanceType: entry.InstanceType, Replicas: queries.Value(entry.Replicas)}}
	if hosted {
		p.Subnet = queries.Value(entry.Subnet)
	}
	for _, taint := range entry.Taints {
		p.Taints = append(p.Taints, ocm.Taint{Key: taint.Key, Value: taint.Value, Effect: taint.Effect})
	}
	if entry.Autoscale != nil {
		p.Autoscale = &ocm.Bounds{Min: entry.Autoscale.MinReplicas, Max: entry.Autoscale.MaxReplicas}
	}
	bounds := p.Autoscale
	switch {
	case bounds == nil && entry.Replicas == nil:
		p.Problem = "it needs replicas or autoscale"
	case p.Replicas < 0:
		p.Problem = "replicas is negative"
	case bounds != nil && p.Replicas != 0:
		p.Problem = "it has both replicas and autoscale"
	case bounds != nil && bounds.Min < 0:
		p.Problem = "autoscale.min_replicas is negative"
	case bounds != nil && bounds.Min > bounds.Max:
		p.Problem = fmt.Sprintf("autoscale.min_replicas, %d, is above max_replicas, %d", bounds.Min, bounds.Max)
	case entry.Labels != nil && json.Unmarshal([]byte(*entry.Labels), &p.Labels) != nil:
		p.Problem = "labels must map names to text; quote numbers and booleans"
	}
	return p
}

func wantedBy(step *integrations.Step) (*wanted, error) {
	fragments, err := integrations.Pieces[wanted](step)
	if err != nil {
		return nil, err
	}
	w := &fragments[0].Data
	w.file = fragments[0].File
	if w.Problem != "" {
		return nil, fault.Permanentf("%s", w.Problem)
	}
	return w, nil
}

func (w *wanted) kind() string {
	if w.Hosted {
		return "NodePool"
	}
	return "MachinePool"
}

func (w *wanted) refuse(id, format string, args ...any) error {
	return fault.Permanentf("%s: machinePools: pool %s: %s", w.file, id, fmt.Sprintf(format, args...))
}

// object is a pool for people to read, with the field names of the cluster's file.
func (w *wanted) object(p ocm.Pool) manifest.Live {
	object := manifest.Live{"kind": w.kind(), "metadata": map[string]any{"name": p.ID}, "instance_type": p.InstanceType}
	number := func(n int) json.Number { return json.Number(fmt.Sprint(n)) }
	if p.Autoscale != nil {
		object["autoscale"] = map[string]any{"min_replicas": number(p.Autoscale.Min), "max_replicas": number(p.Autoscale.Max)}
	} else {
		object["replicas"] = number(p.Replicas)
	}
	if p.Subnet != "" {
		object["subnet"] = p.Subnet
	}
	labels, taints := map[string]any{}, []any{}
	for key, value := range p.Labels {
		labels[key] = value
		object["labels"] = labels
	}
	for _, taint := range sorted(p.Taints) {
		taints = append(taints, map[string]any{"key": taint.Key, "value": taint.Value, "effect": taint.Effect})
		object["taints"] = taints
	}
	return object
}

func show(_ context.Context, step *integrations.Step) (objects []manifest.Live, _ error) {
	w, err := wantedBy(step)
	if err != nil {
		return nil, err
	}
	for _, p := range w.Pools {
		if p.Problem == "" {
			objects = append(objects, w.object(p.Pool))
		}
	}
	return objects, w.problems()
}

func (w *wanted) problems() error {
	var errs []error
	for _, p := range w.Pools {
		if p.Problem != "" {
			errs = append(errs, w.refuse(p.ID, "%s", p.Problem))
		}
	}
	return errors.Join(errs...)
}
