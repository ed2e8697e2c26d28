package source

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"

	"qfleet/internal/bundle"
)

// Change is a file that differs between two bundles.
type Change struct {
	Path     string
	Resource bool
	// Schema is a datafile's. One whose $schema changes is removed, and added again.
	Schema         string
	Added, Removed bool
	// Keys are the top-level keys that differ in a datafile that both bundles have.
	Keys []string
}

// Changes lists how s differs from an earlier snapshot of the same source. It
// reports false if it cannot tell, or if more than files may have changed.
func (s *Snapshot) Changes(ctx context.Context, earlier *Snapshot) ([]Change, bool) {
	if s.server != nil {
		return s.server.changes(ctx, earlier.SHA, s.SHA)
	}
	if earlier.bundle.Schema.JSON() != s.bundle.Schema.JSON() {
		return nil, false
	}
	var changes []Change
	for before, after := range bundle.Different(&earlier.bundle.Resources, &s.bundle.Resources) {
		changes = append(changes, Change{Path: cmp.Or(before, after).Path, Resource: true, Added: before == nil, Removed: after == nil})
	}
	for before, after := range bundle.Different(&earlier.bundle.Datafiles, &s.bundle.Datafiles) {
		var sides [2]members
		for i, file := range []*bundle.File{before, after} {
			if file != nil && json.Unmarshal(file.Raw, &sides[i]) != nil {
				return nil, false
			}
		}
		changes = append(changes, datafileChanges(cmp.Or(before, after).Path, sides[0], sides[1])...)
	}
	return changes, true
}

// Refusal returns the errors of a query that was refused, as Client does.
func Refusal(r *Response) error { return typedErrors(r.Errors) }

// Strict reports whether Client refuses a dangling $ref, where a server gives null.
func (s *Snapshot) Strict() bool { return s.server == nil }

// members is a file by top-level key; nil if there is no such file.
type members map[string]json.RawMessage

func (m members) schema() (name string) {
	_ = json.Unmarshal(m["$schema"], &name) // Without one, it is of no type.
	return name
}

func datafileChanges(path string, before, after members) []Change {
	removed, added := Change{Path: path, Schema: before.schema(), Removed: true}, Change{Path: path, Schema: after.schema(), Added: true}
	switch {
	case before == nil:
		return []Change{added}
	case after == nil:
		return []Change{removed}
	case removed.Schema != added.Schema:
		return []Change{removed, added}
	}
	var keys []string
	for _, side := range []members{before, after} {
		for key := range side {
			if !bytes.Equal(before[key], after[key]) && !slices.Contains(keys, key) {
				keys = append(keys, key)
			}
		}
	}
	return []Change{{Path: path, Schema: added.Schema, Keys: keys}}
}

// changes asks only once: a replica that lacks either bundle may never get it.
func (s *server) changes(ctx context.Context, from, to string) ([]Change, bool) {
	var diff struct {
		Datafiles, Resources map[string]struct{ Old, New members }
	}
	status, body, err := s.send(ctx, "/diff/"+from+"/"+to, nil)
	if err != nil || status != http.StatusOK || json.Unmarshal(body, &diff) != nil {
		return nil, false
	}
	var changes []Change
	for path, file := range diff.Resources {
		changes = append(changes, Change{Path: path, Resource: true, Added: file.Old == nil, Removed: file.New == nil})
	}
	for path, file := range diff.Datafiles {
		changes = append(changes, datafileChanges(path, file.Old, file.New)...)
	}
	// A diff says nothing of the schema, so with no file in it, that is the suspect.
	return changes, len(changes) > 0
}
