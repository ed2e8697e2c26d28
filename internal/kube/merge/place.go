package merge

import (
	"reflect"
	"slices"

	"qfleet/internal/base/diff"
	"qfleet/internal/kube/manifest"
)

// place is a position in an object, with all that bears on the value there.
type place struct {
	*subject
	shape
	scope
	path        diff.Path
	key, parent string         // the last two keys of path
	siblings    map[string]any // the live mapping that holds key
	around      map[string]any // the one that holds parent
	claims      claims
	// null says that the value is declared as null.
	null bool
}

// subject is what all places of an object share.
type subject struct {
	group, kind string
	declared    manifest.Live
	// hasPrevious says that last-applied could be read.
	hasPrevious bool
}

// scope is what a place hands down to those within it.
type scope struct {
	// exact allows nothing beside what is declared, and access does so even if nothing is.
	exact, access bool
	// compared says that changed is known: whether the exact value is declared otherwise than before.
	compared, changed bool
	// emptied is within what is declared empty, and removed within what is no longer declared.
	emptied, removed bool
	// edited says that someone has taken out part of what is removed, so the rest may stand in for that.
	edited bool
	inEnv  bool
	// block is the length of the path to the outermost place that is not declared, or 0.
	block int
}

func rootOf(live manifest.Live, h history) place {
	about := &subject{group: live.Group(), kind: live.Kind(), hasPrevious: h.previous != nil}
	return place{subject: about, shape: rootShape(live), claims: h.claims}
}

// member returns the place of key, given the live mapping at p.
func (p place) member(key string, live map[string]any) place {
	m := place{
		subject: p.subject, shape: p.memberShape(key), scope: p.scope,
		path: append(slices.Clip(p.path), diff.Step{Key: key}), key: key, parent: p.key, siblings: live, around: p.siblings,
		claims: p.claims.field(key),
	}
	if m.grantsAccess() {
		m.exact, m.access = true, true
	}
	m.inEnv = m.inEnv || key == "env" && (p.key == "containers" || p.key == "initContainers")
	return m
}

// item returns the place of an item of the list at p.
func (p place) item(index int, item any) place {
	step := diff.Step{Item: true, Index: index, Key: nameOf(item)}
	return place{
		subject: p.subject, shape: p.itemShape(), scope: p.scope,
		path: append(slices.Clip(p.path), step), key: p.key, parent: p.parent,
		claims: p.claims.item(item),
	}
}

// comparedWith notes, at the top of an exact value, whether its declaration has changed.
func (p place) comparedWith(want, previous any) place {
	if p.exact && !p.compared {
		p.compared = true
		p.changed = !p.hasPrevious || !reflect.DeepEqual(want, previous)
	}
	return p
}

func (p place) asBlock() place {
	if p.block == 0 {
		p.block = len(p.path)
	}
	return p
}

func (p place) asEmptied() place {
	p.emptied = !p.isEverybodys()
	return p
}

func (p place) owner() owner { return p.claims.owner() }

func (p place) isTop(key string) bool { return len(p.path) == 1 && p.key == key }

func (p place) inMetadata() bool { return len(p.path) > 0 && p.path[0].Key == "metadata" }

func (p place) isStatus() bool { return p.isTop("status") }
