package merge

import (
	"maps"
	"slices"
	"strings"

	"qfleet/internal/kube/manifest"
)

// Field managers.
const (
	// Manager is for a write that leaves an object as declared. Whatever is amiss afterwards is drift.
	Manager = "qfleet"
	// KubectlManager is that of kubectl apply, of qontract-reconcile, and of qfleet's first release.
	// What it has set may be left over from an earlier manifest.
	KubectlManager = "kubectl-client-side-apply"
)

// role is what a field manager is to an object. Of several owners of a field, the highest counts.
type role int

const (
	// nobody owns what the server has allocated, and what admission webhooks have added.
	nobody role = iota
	thisApply
	earlierApply
	// restorer has created the object without being an apply, as when a backup is restored.
	restorer
	other
)

// owner is an entry of managedFields.
type owner struct {
	role    role
	manager string
	// scaled says that it wrote through the scale subresource.
	scaled bool
	// inherited says that it owns something around the place as a whole.
	inherited bool
}

func (o owner) isApply() bool { return o.role == thisApply || o.role == earlierApply }

func (o owner) isForeign() bool { return o.role >= restorer }

func (o owner) isKubectl() bool {
	program, _, _ := strings.Cut(o.manager, "-")
	return o.isForeign() && slices.Contains([]string{"kubectl", "kubectl.exe", "oc", "oc.exe"}, program)
}

// handTools are the managers of consoles, and of scripts that give no name of their own.
var handTools = []string{
	"Mozilla", "k9s", "dashboard", "headlamp", "node-fetch",
	"curl", "Go-http-client", "Python-urllib", "python-requests", "OpenAPI-Generator", "unknown",
}

func (o owner) isPerson() bool {
	return o.isKubectl() || o.isForeign() && slices.Contains(handTools, o.manager)
}

func (o owner) isController() bool { return o.isForeign() && !o.isPerson() }

// claim is one owner's tree of fields, from some place down.
type claim struct {
	owner
	fields map[string]any
	// items has a list's items by their keys, once one is looked for.
	items *itemClaims
}

type itemClaims struct {
	keys  listKeys
	trees map[string]map[string]any
}

// claims are those on one place, or within it.
type claims []claim

// owner is the zero value if nobody owns the place itself.
func (all claims) owner() (found owner) {
	for _, c := range all {
		_, itself := c.fields["."]
		if (itself || len(c.fields) == 0) && c.role > found.role {
			found = c.owner
		}
	}
	return found
}

func (all claims) field(key string) claims {
	return all.descend(func(c claim) (map[string]any, bool) {
		tree, ok := c.fields["f:"+key].(map[string]any)
		return tree, ok
	})
}

func (all claims) item(item any) claims {
	return all.descend(func(c claim) (map[string]any, bool) {
		index := c.index()
		tree, ok := index.trees[index.keys.of(item)]
		return tree, ok
	})
}

// descend falls back on those who own the place as a whole.
func (all claims) descend(find func(claim) (map[string]any, bool)) (below claims) {
	for _, c := range all {
		if tree, ok := find(c); ok {
			below = append(below, newClaim(c.owner, tree))
		}
	}
	if len(below) > 0 {
		return below
	}
	for _, c := range all {
		if len(c.fields) == 0 {
			c.inherited = true
			below = append(below, c)
		}
	}
	return below
}

func newClaim(o owner, fields map[string]any) claim {
	return claim{owner: o, fields: fields, items: &itemClaims{}}
}

// index reads keys such as k:{"port":53,"protocol":"UDP"}, and v:"a" for a set.
func (c claim) index() *itemClaims {
	if c.items.trees != nil {
		return c.items
	}
	c.items.trees = map[string]map[string]any{}
	named := map[string]any{}
	for name := range c.fields {
		var key any
		if !strings.HasPrefix(name, "k:") && !strings.HasPrefix(name, "v:") || manifest.Decode([]byte(name[2:]), &key) != nil {
			continue
		}
		named[name] = key
		if fields, ok := key.(map[string]any); ok && len(fields) > len(c.items.keys) {
			c.items.keys = slices.Sorted(maps.Keys(fields))
		}
	}
	for name, key := range named {
		c.items.trees[c.items.keys.of(key)], _ = c.fields[name].(map[string]any)
	}
	return c.items
}

// listKeys learns a list's type from how its items are claimed, which spares reading its schema.
func (all claims) listKeys() (keys listKeys, keyed bool) {
	for _, c := range all {
		if index := c.index(); len(index.trees) > 0 && len(index.keys) >= len(keys) {
			keys, keyed = index.keys, true
		}
	}
	return keys, keyed
}
