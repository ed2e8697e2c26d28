package executor

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"qfleet/internal/bundle"
	"qfleet/internal/bundle/schema"
)

func (f *field) isStored() bool { return f.conf != nil && f.kind == schema.Stored }

// resolve finds the value of a field of holder; nil if there is none.
func (r *run) resolve(f *field, holder *bundle.Value) (*bundle.Value, error) {
	if f.conf == nil {
		return r.introspect(f, holder)
	}
	switch f.kind {
	case schema.DatafileList:
		files, err := r.datafiles(f)
		return fileList(files), err
	case schema.ResourceList:
		return r.resources(f.node.Arguments), nil
	case schema.BackRefs:
		path := holder.Get("path")
		if !path.Is(bundle.String) {
			return list(), nil
		}
		files, err := r.bundle.BackRefs(f.conf.Synthetic, path.Text)
		return fileList(files), err
	case schema.ResourceRef:
		if path := holder.Get(f.conf.Name); path.Is(bundle.String) {
			if file := r.bundle.Resources.Get(path.Text); file != nil {
				return r.reach(file), nil
			}
		}
		return null, nil
	default:
		return r.storedAs(holder, f.conf.Name, f.conf.Type)
	}
}

func fileList(files []*bundle.File) *bundle.Value { return listOf(files, (*bundle.File).Value) }

func (r *run) resources(args ast.ArgumentList) *bundle.Value {
	resources := &r.bundle.Resources
	if path := r.argument(args, "path"); path != nil && path.Text != "" {
		if file := resources.Get(path.Text); file != nil {
			return list(file.Value())
		}
		return list(dangling("resource %s does not exist", path.Text))
	}
	if s := r.argument(args, "schema"); s != nil && s.Text != "" {
		return fileList(resources.OfSchema(s.Text))
	}
	return fileList(resources.All())
}

// storedAs is stored, and notes a reference that does not lead to the given type.
func (r *run) storedAs(holder *bundle.Value, name, typeName string) (*bundle.Value, error) {
	v, err := r.stored(holder, name)
	check := func(file *bundle.Value) {
		if !file.Is(bundle.Object) || file.Text == "" {
			return
		}
		t := r.bundle.Schema.DatafileType(scalarText(file.Get("$schema")))
		isOtherType := t != nil && t.Name != typeName && t.Interface != typeName
		if isOtherType || r.bundle.Schema.Type(typeName) == nil {
			r.irregular = true
		}
	}
	check(v)
	if v.Is(bundle.List) {
		for _, item := range v.Members {
			check(item.Value)
		}
	}
	return v, err
}

// stored returns a member of holder, with its references followed.
func (r *run) stored(holder *bundle.Value, name string) (*bundle.Value, error) {
	if name == "schema" {
		return holder.Get("$schema"), nil
	}
	v := holder.Get(name)
	switch {
	case v == nil:
		return null, nil
	case v.Kind == bundle.Null:
		return nil, writtenNull(v)
	case v.Kind == bundle.Invalid:
		return nil, invalid(v)
	case isRef(v):
		return r.follow(v)
	case v.Kind != bundle.List:
		return v, nil
	}

	onlyRefs := len(v.Members) > 0
	for _, item := range v.Members {
		if item.Value.Kind == bundle.Null {
			return nil, writtenNull(item.Value)
		}
		onlyRefs = onlyRefs && isRef(item.Value)
	}
	if !onlyRefs {
		return v, nil
	}
	targets := v.StandIn(make([]bundle.Member, len(v.Members)))
	for i, item := range v.Members {
		var err error
		if targets.Members[i].Value, err = r.follow(item.Value); err != nil {
			return nil, err
		}
	}
	return targets, nil
}

func writtenNull(v *bundle.Value) error {
	return fmt.Errorf("%s is null; give it a value or leave it out", v.Place(""))
}

func invalid(v *bundle.Value) error { return fmt.Errorf("%s is invalid", v.Place("")) }

func isRef(v *bundle.Value) bool { return len(v.Members) == 1 && v.Members[0].Key == "$ref" }

func (r *run) follow(ref *bundle.Value) (*bundle.Value, error) {
	target := ref.Members[0].Value
	if target.Kind != bundle.String {
		return dangling("%s: $ref is %s, not a path", ref.Place(""), target.Kind), nil
	}
	// The server ends the path at a $, and fails on the pointer that a $ or # starts.
	path, _, cut := strings.Cut(target.Text, "$")
	file, err := r.bundle.Referred(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", ref.Place(""), err)
	}
	if file == nil {
		return dangling("%s: $ref %s does not exist", ref.Place(""), target.Text), nil
	}
	if cut || strings.Contains(path, "#") {
		return nil, fmt.Errorf("%s: $ref %s must not contain $ or #", ref.Place(""), target.Text)
	}
	return r.reach(file), nil
}

// reach decodes a file that many others may refer to, and keeps a large one.
// Decoding that again after each collection could itself bring on the next.
func (r *run) reach(file *bundle.File) *bundle.Value {
	const large = 16 << 10
	v := file.Value()
	if len(file.Raw) >= large {
		r.kept[v] = true
	}
	return v
}

// dangling returns a null that carries its reason, in case null is not allowed.
func dangling(format string, args ...any) *bundle.Value {
	return &bundle.Value{Text: fmt.Sprintf(format, args...)}
}

func isDangling(v *bundle.Value) bool { return v.Is(bundle.Null) && v.Text != "" }

// checkStrict refuses, in a strict run, a value that is dangling or has such an item.
func (r *run) checkStrict(v *bundle.Value) error {
	if !r.strict || v == nil {
		return nil
	}
	if isDangling(v) {
		return errors.New(v.Text)
	}
	for _, item := range v.Members {
		if isDangling(item.Value) {
			return errors.New(item.Value.Text)
		}
		if item.Value.Is(bundle.Invalid) {
			return invalid(item.Value)
		}
	}
	return nil
}

// ErrUnknownKind is in the error for a value that is none of its interface's types, such
// as a provider that the schema lacks.
var ErrUnknownKind = errors.New("not a known kind")

// concreteType finds the object type of v, a value of an interface.
func (r *run) concreteType(abstract *ast.Definition, v *bundle.Value) (*ast.Definition, error) {
	if v.Kind != bundle.Object {
		return nil, fmt.Errorf("%s is not an object", v.Place(""))
	}
	s := r.bundle.Schema
	t, key := s.Type(abstract.Name), "$schema"
	if t.Resolve.Strategy == schema.BySchema {
		t = s.DatafileType(scalarText(v.Get(key)))
	}
	if t != nil && t.IsInterface {
		key = t.Resolve.Field
		t = s.Type(t.Resolve.FieldMap[scalarText(v.Get(key))])
	}
	if t != nil && !t.IsInterface {
		if def := s.AST.Types[t.Name]; slices.Contains(def.Interfaces, abstract.Name) {
			return def, nil
		}
	}
	if v.Get(key) == nil {
		return nil, fmt.Errorf("%s is required but missing", v.Place(key))
	}
	return nil, fmt.Errorf("%s: %q is %w of %s", v.Place(key), scalarText(v.Get(key)), ErrUnknownKind, abstract.Name)
}

func scalarText(v *bundle.Value) string {
	if v == nil {
		return ""
	}
	return v.Text
}
