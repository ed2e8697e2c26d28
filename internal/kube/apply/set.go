// Package apply makes a cluster hold a set of objects: it plans what to create,
// update and prune, writes what package merge works out, and checks the server's answer.
package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"qfleet/internal/compat/py"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/finding"
	"qfleet/internal/kube"
	"qfleet/internal/kube/manifest"
)

// Set is what one step wants in one namespace.
type Set struct {
	Stamp manifest.Stamp
	// Namespace is empty for cluster-wide work.
	Namespace string
	// Admin asks for the cluster's admin token.
	Admin bool

	Types []Type
	// Objects may be added to, but each keeps its name and place.
	Objects []*manifest.Object
	// Kept lists Secrets that are wanted, but whose content cannot be had now.
	Kept []string
	// Incomplete says that an error hid even the name of a wanted object.
	Incomplete bool
	// Claims is spec.Part.Claims.
	Claims map[string]string
	// Notes and Again go into the plan.
	Notes []string
	Again time.Time

	// TakeOver also prunes objects that are not ours, unless something owns them.
	TakeOver bool
	// Expired names objects whose deletion the budget must never hold.
	Expired []string
	// Spare, if set, picks objects that are never pruned.
	Spare func(manifest.Live) bool
	// Guard, if set, may have a wanted object left as it is. Live is nil if there is none.
	Guard func(ctx context.Context, want *manifest.Object, live manifest.Live) (leave bool, err error)
	// Rebind has no effect.
	//
	// Deprecated: every binding whose roleRef has changed is recreated.
	Rebind bool
	// Strict has the server refuse the fields that it would otherwise drop as unknown.
	Strict bool
	// Rewrite also writes the objects that an earlier apply has left wrong.
	Rewrite bool
	// Previewing also notes what others have added and changed.
	Previewing bool
	// Findings, if set, gets what the server says of the objects.
	Findings *finding.Book
	// Declared is for types and objects that come from people's files: a
	// cluster-scoped type needs names, and what Argo CD's operator has
	// labelled is never pruned.
	Declared bool

	// byName has the places of the first indexed Objects.
	byName  map[string][]int
	indexed int
}

// Type is a managed type: only its objects are applied, and only they are pruned.
type Type struct {
	// Kind is a kind string.
	Kind string `json:"kind"`
	// Names, if Named, are the only objects that are managed. No names means
	// that none may be wanted, and all of ours are pruned.
	Names []string `json:"names,omitempty"`
	Named bool     `json:"named,omitempty"`
}

// typeOf finds the type that an object comes under.
func (s *Set) typeOf(o *manifest.Object) *Type { return s.TypeOf(o.Group(), o.Kind()) }

// TypeOf finds the type that the objects of a kind come under, or nil.
func (s *Set) TypeOf(group, kind string) *Type {
	kinds := []string{kind}
	if group != "" {
		kinds = []string{kind + "." + group, kind}
	}
	for _, kind := range kinds {
		if i := slices.IndexFunc(s.Types, func(t Type) bool { return t.Kind == kind }); i >= 0 {
			return &s.Types[i]
		}
	}
	return nil
}

// Manages reports whether the set's types allow an object.
func (s *Set) Manages(o *manifest.Object) bool {
	t := s.typeOf(o)
	return t != nil && (!t.Named || slices.Contains(t.Names, o.Name()))
}

// Add adds a wanted object, if the set's types allow it.
func (s *Set) Add(o *manifest.Object) error {
	id := o.Kind() + "/" + o.Name()
	switch t := s.typeOf(o); {
	case t == nil:
		return fault.Permanentf("%s: %s is not of a managed type; is %s missing from managedResourceTypes?", o.Source, id, o.Kind())
	case t.Named && !slices.Contains(t.Names, o.Name()):
		return fault.Permanentf("%s: %s is not in managedResourceNames", o.Source, id)
	}
	if twin := s.find(o.Group(), o.Kind(), o.Name()); twin != nil {
		return fault.Permanentf("%s: %s is wanted twice, also by %s", o.Source, id, twin.Source)
	}
	s.Objects = append(s.Objects, o)
	return nil
}

// MayLack reports whether an object of the kind may be missing only because it failed to render.
func (s *Set) MayLack(kind string) bool {
	return s.Incomplete && slices.ContainsFunc(s.Types, func(t Type) bool { return t.Kind == kind || strings.HasPrefix(t.Kind, kind+".") })
}

// Wants reports whether an object is among the set's, or is kept for it.
func (s *Set) Wants(group, kind, name string) bool {
	keptSecret := group == "" && kind == "Secret" && slices.Contains(s.Kept, name)
	return keptSecret || s.find(group, kind, name) != nil
}

// AddNew makes an object of plain Go values, and adds it.
func (s *Set) AddNew(body map[string]any, source string) error {
	dict, _ := py.FromPlain(body).(*py.Dict)
	o, err := manifest.New(dict, source)
	if err != nil {
		return fault.Permanentf("%s: %w", source, err)
	}
	return s.Add(o)
}

func (s *Set) find(group, kind, name string) *manifest.Object {
	for _, o := range s.named(name) {
		if o.Kind() == kind && o.Group() == group {
			return o
		}
	}
	return nil
}

// named returns the objects of a name, without a search through all.
func (s *Set) named(name string) (objects []*manifest.Object) {
	if s.byName == nil {
		s.byName = map[string][]int{}
	}
	for ; s.indexed < len(s.Objects); s.indexed++ {
		own := s.Objects[s.indexed].Name()
		s.byName[own] = append(s.byName[own], s.indexed)
	}
	for _, i := range s.byName[name] {
		objects = append(objects, s.Objects[i])
	}
	return objects
}

// Manage adds a type. If the set has it already, the narrower one counts, and
// two lists of names add up.
func (s *Set) Manage(t Type) error {
	if _, err := kube.ParseKind(t.Kind); err != nil {
		return fmt.Errorf("managed type: %w", err)
	}
	if i := slices.IndexFunc(s.Types, func(old Type) bool { return old.Kind == t.Kind }); i >= 0 {
		s.Types[i].Names = slices.Concat(s.Types[i].Names, t.Names)
		s.Types[i].Named = s.Types[i].Named || t.Named
	} else {
		s.Types = append(s.Types, t)
	}
	return nil
}

// Unused lists the types of which no object is wanted.
func (s *Set) Unused() []string {
	var kinds []string
	for i := range s.Types {
		if !slices.ContainsFunc(s.Objects, func(o *manifest.Object) bool { return s.typeOf(o) == &s.Types[i] }) {
			kinds = append(kinds, s.Types[i].Kind)
		}
	}
	return kinds
}
