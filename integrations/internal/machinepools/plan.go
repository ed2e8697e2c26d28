package machinepools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"qfleet/integrations"
	"qfleet/internal/clients/ocm"
	"qfleet/internal/core/budget"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/plan"
)

func planPools(ctx context.Context, step *integrations.Step) (p plan.Plan, _ error) {
	w, err := wantedBy(step)
	if err != nil {
		return p, err
	}
	errs := []error{w.problems()}
	cluster, err := w.Organisation.Cluster(ctx, step)
	if err != nil {
		return p, errors.Join(append(errs, err)...)
	}
	api := cluster.Pools(w.Hosted)
	listed, err := api.List(ctx)
	if err != nil {
		return p, errors.Join(append(errs, err)...)
	}
	live := map[string]ocm.Pool{}
	for _, pool := range listed {
		live[pool.ID] = pool
	}
	p.Tally(w.kind(), plan.Count{Wanted: len(w.Pools), Present: len(live)})
	capacity := newCapacity(step, w, live)

	var updates []plan.Action
	for _, want := range w.Pools {
		switch now, exists := live[want.ID]; {
		case want.Problem != "":
		case !exists:
			p.Actions = append(p.Actions, w.action(plan.Create, nil, &want.Pool, want.InstanceType+", "+size(want.Pool), func(ctx context.Context) error {
				return api.Create(ctx, want.Pool)
			}))
		case now.InstanceType != want.InstanceType:
			errs = append(errs, w.refuse(want.ID, "instance_type cannot change from %s to %s; add a pool under a new id", now.InstanceType, want.InstanceType))
		// Without one in the file, OCM has chosen the subnet.
		case want.Subnet != "" && now.Subnet != want.Subnet:
			errs = append(errs, w.refuse(want.ID, "subnet cannot change from %s to %s; add a pool under a new id", now.Subnet, want.Subnet))
		default:
			want.Subnet = now.Subnet
			if changes := differences(now, want.Pool, &p); len(changes) > 0 {
				updates = append(updates, w.action(plan.Update, &now, &want.Pool, strings.Join(changes, ", "), func(ctx context.Context) error {
					return api.Update(ctx, now, want.Pool)
				}))
			}
		}
	}
	p.Actions = append(p.Actions, updates...)

	for _, now := range listed {
		switch {
		case slices.ContainsFunc(w.Pools, func(want pool) bool { return want.ID == now.ID }):
		case len(w.Pools) == 0:
			errs = append(errs, w.refuse(now.ID, "it is not deleted, as the list is empty and a cluster must keep its last pool"))
		case w.Product == "osd" && now.ID == "worker":
			errs = append(errs, w.refuse(now.ID, "it cannot be deleted from an OSD cluster; put its id back in the list"))
		default:
			p.Actions = append(p.Actions, w.action(plan.Delete, &now, nil, "", func(ctx context.Context) error {
				if err := capacity.await(); err != nil {
					return err
				}
				return api.Delete(ctx, now.ID)
			}))
		}
	}
	return p, errors.Join(errs...)
}

func (w *wanted) action(verb string, before, after *ocm.Pool, detail string, do func(context.Context) error) plan.Action {
	object := func(p *ocm.Pool) manifest.Live {
		if p == nil {
			return nil
		}
		return w.object(*p)
	}
	return plan.Action{
		Summary: plan.Summary{Verb: verb, Kind: w.kind(), Name: cmp.Or(before, after).ID, Detail: detail},
		Removes: after == nil,
		Charge:  &budget.Charge{ID: cmp.Or(before, after).ID, Critical: true},
		Do:      do,
		Preview: func(context.Context, plan.Outlook) (plan.Preview, error) {
			preview := plan.Preview{Before: object(before), After: object(after), Unchecked: "OCM has no dry run"}
			if after == nil {
				preview.Effects = []string{"with its nodes, once any new pools have theirs"}
			}
			return preview, nil
		},
	}
}

// differences names what an update would change, and warns of what it would not.
func differences(now, want ocm.Pool, p *plan.Plan) (changes []string) {
	if size(now) != size(want) {
		changes = append(changes, size(now)+" to "+size(want))
	}
	var marks []string
	if !maps.Equal(now.Labels, want.Labels) {
		marks = append(marks, "labels")
	}
	if !slices.Equal(sorted(now.Taints), sorted(want.Taints)) {
		marks = append(marks, "taints")
	}
	if len(marks) > 0 {
		p.Notef("pool %s: only new nodes get the changed %s", want.ID, strings.Join(marks, " and "))
	}
	return append(changes, marks...)
}

func size(p ocm.Pool) string {
	if p.Autoscale != nil {
		return fmt.Sprintf("autoscale %d-%d", p.Autoscale.Min, p.Autoscale.Max)
	}
	return fmt.Sprintf("replicas %d", p.Replicas)
}

func sorted(taints []ocm.Taint) []ocm.Taint {
	return slices.SortedFunc(slices.Values(taints), func(a, b ocm.Taint) int {
		return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Effect, b.Effect), cmp.Compare(a.Value, b.Value))
	})
}
