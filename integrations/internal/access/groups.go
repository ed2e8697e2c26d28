package access

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"qfleet/integrations"
	"qfleet/internal/bundle/compile"
	"qfleet/internal/bundle/queries"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
	"qfleet/internal/kube"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/plan"
)

var groupKind = kube.Kind{Name: "Group", Group: "user.openshift.io", Qualified: true}

// ocmGroups are managed through OCM on the clusters that have it.
var ocmGroups = []string{"dedicated-admins", "cluster-admins"}

// Groups is openshift-groups.
var Groups = &integrations.Integration{
	Name: "openshift-groups",
	Desired: []compile.Reader{
		compile.Read(clusters, func(f *compile.File, c *queries.RoleCluster) error {
			var p scope
			if c.Ocm != nil {
				p.Foreign = ocmGroups
			}
			p.Groups = slices.DeleteFunc(slices.Clone(c.ManagedGroups), func(name string) bool { return slices.Contains(p.Foreign, name) })
			if len(p.Groups) == 0 {
				// A role that wants a group here gets a step, which tells it why not.
				return f.Join(spec.ClusterTarget(c.Name), p.withAuth(f, c.Name))
			}
			return f.Want(spec.ClusterTarget(c.Name), p.withAuth(f, c.Name))
		}),
		readRoles(func(f *compile.File, item *queries.Access, g grant) error {
			g.Name = queries.Value(item.Group)
			g.Bots = nil
			if item.Cluster == nil || g.Name == "" {
				return nil
			}
			return f.Want(spec.ClusterTarget(item.Cluster.Name), fragment{Grant: &g})
		}),
	},
	Show:    showGroups,
	Inspect: integrations.InspectShown,
	Plan:    planGroups,
}

// members returns the wanted users of each managed group.
func (a *access) members(step *integrations.Step) (map[string][]string, error) {
	members := map[string][]string{}
	for _, name := range a.scopes[0].Groups {
		members[name] = nil
	}
	var errs []error
	for _, g := range a.grants {
		users := a.scopes[0].usernames(g)
		if _, managed := members[g.Name]; managed {
			members[g.Name] = append(members[g.Name], users...)
		} else if len(users) > 0 {
			errs = append(errs, fault.Permanentf("%s: access: the group %s is not in the managedGroups of %s", g.file, g.Name, step.Cluster().File))
		}
	}
	for name, users := range members {
		members[name] = slices.Compact(slices.Sorted(slices.Values(users)))
	}
	return members, errors.Join(errs...)
}

func group(name string, users []string) manifest.Live {
	list := make([]any, len(users))
	for i, user := range users {
		list[i] = user
	}
	return manifest.Live{"apiVersion": groupKind.Group + "/v1", "kind": groupKind.Name, "metadata": map[string]any{"name": name}, "users": list}
}

func showGroups(_ context.Context, step *integrations.Step) (groups []manifest.Live, _ error) {
	a, err := read(step)
	if err != nil {
		return nil, err
	}
	members, err := a.members(step)
	for _, name := range slices.Sorted(maps.Keys(members)) {
		groups = append(groups, group(name, members[name]))
	}
	return groups, err
}

func planGroups(ctx context.Context, step *integrations.Step) (p plan.Plan, _ error) {
	a, err := read(step)
	if err != nil {
		return p, err
	}
	p.Again = a.expiry
	members, invalid := a.members(step)
	if len(members) == 0 {
		return p, invalid
	}
	view, err := step.Kube(ctx, false)
	if err != nil {
		return p, errors.Join(invalid, err)
	}
	resource, err := view.Resolve(ctx, groupKind)
	everyone := slices.Concat(slices.Collect(maps.Values(members))...)
	if errors.Is(err, kube.ErrNotServed) && len(everyone) == 0 {
		return p, invalid
	}
	if err != nil {
		return p, errors.Join(invalid, err)
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		ref := kube.Ref{Resource: resource, Name: name}
		live, err := view.Get(ctx, ref)
		if err != nil {
			return p, errors.Join(invalid, err)
		}
		// An empty group is not created, but one that exists stays.
		if live != nil {
			p.Tally(ref.Kind, plan.Count{Wanted: 1, Present: 1})
		} else if len(members[name]) > 0 {
			p.Tally(ref.Kind, plan.Count{Wanted: 1})
		}
		if missing := without(members[name], usersOf(live)); len(missing) > 0 {
			p.Actions = append(p.Actions, change(view, ref, live, missing, nil))
		}
		if surplus := without(usersOf(live), members[name]); len(surplus) > 0 {
			p.Actions = append(p.Actions, change(view, ref, live, nil, surplus))
		}
	}
	return p, invalid
}

// change either adds members or removes them. A group that ends up empty stays.
func change(view *kube.View, ref kube.Ref, seen manifest.Live, add, remove []string) plan.Action {
	summary := plan.Summary{Verb: plan.Update, Kind: ref.Kind, Name: ref.Name, Detail: "adds " + strings.Join(add, ", ")}
	if seen == nil {
		summary.Verb = plan.Create
	} else if len(remove) > 0 {
		summary.Detail = "removes " + strings.Join(remove, ", ")
	}
	write := func(ctx context.Context, mode kube.Mode) (p plan.Preview, err error) {
		err = view.Change(ctx, ref, func(live manifest.Live) (err error) {
			users := append(without(usersOf(live), remove), without(add, usersOf(live))...)
			p = plan.Preview{After: group(ref.Name, users)}
			if live != nil {
				p.Before = group(ref.Name, usersOf(live))
				_, err = view.Patch(ctx, ref, live, kube.Patch{Body: map[string]any{"users": users}}, mode)
			} else if len(users) > 0 {
				_, err = view.Create(ctx, ref, p.After, mode)
			}
			return err
		})
		return p, err
	}
	return plan.Action{
		Summary: summary,
		Removes: len(remove) > 0,
		Do: func(ctx context.Context) error {
			_, err := write(ctx, kube.Real)
			return err
		},
		Preview: func(ctx context.Context, _ plan.Outlook) (plan.Preview, error) { return write(ctx, kube.DryRun) },
	}
}

func usersOf(group manifest.Live) (users []string) {
	list, _ := group["users"].([]any)
	for _, item := range list {
		if user, ok := item.(string); ok {
			users = append(users, user)
		}
	}
	return users
}

// without is never nil, as a null in a patch would remove the field.
func without(users, others []string) []string {
	return slices.DeleteFunc(append([]string{}, users...), sets.New(others...).Has)
}
