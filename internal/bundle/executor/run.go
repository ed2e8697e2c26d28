package executor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"qfleet/internal/bundle"
)

// run is the answering of one request. It writes JSON as it goes, and cuts it
// back when an error turns a finished part into null.
//
// The methods that write return false for a null that must climb further. As in
// graphql-js, whatever would have followed in that object or list is not visited.
type run struct {
	ctx       context.Context
	bundle    *bundle.Bundle
	strict    bool
	variables map[string]*bundle.Value
	kept      map[*bundle.Value]bool // see reach

	out       []byte
	scratch   []byte
	path      []step
	errors    gqlerror.List
	schemas   []string
	meta      *introspection
	irregular bool

	budget    int // bytes
	spent     int // bytes that count against the budget and are not in out
	ticks     int
	followed  int // references, by filters
	stopped   error
	stoppedAt *ast.Position
}

// step is a key of the answer or, with no field, an index in a list.
type step struct {
	field *field
	index int
}

// overhead is roughly the memory that an error or a planned field takes.
const overhead = 512

var errTooLarge = errors.New("the answer is too large")

// alive reports whether the run may go on.
func (r *run) alive() bool {
	r.ticks++
	if r.stopped == nil && r.ticks%1024 == 0 {
		r.stopped = r.ctx.Err()
	}
	if len(r.out)+r.spent > r.budget {
		r.stop(errTooLarge)
	}
	return r.stopped == nil
}

// cut takes back what was written since start.
func (r *run) cut(start int) {
	r.spent += len(r.out) - start
	r.out = r.out[:start]
}

// fail records an error at the current path, and returns false.
func (r *run) fail(cause error) bool {
	err := newError(codeInternal, nil, "%v", cause)
	err.Err = cause
	if unknown, ok := errors.AsType[*unknownFilterField](cause); ok {
		err.Extensions = map[string]any{"code": codeFilter, "gqlType": unknown.typeName}
	}
	for _, s := range r.path {
		if s.field == nil {
			err.Path = append(err.Path, ast.PathIndex(s.index))
			continue
		}
		node := s.field.node
		err.Path = append(err.Path, ast.PathName(node.Alias))
		err.Locations = []gqlerror.Location{{Line: node.Position.Line, Column: node.Position.Column}}
	}
	r.errors = append(r.errors, err)
	r.spent += overhead
	return false
}

// object writes the selected fields of v, which is of object type t.
func (r *run) object(s *selection, t *ast.Definition, v *bundle.Value) bool {
	fields, err := r.fields(s, t)
	if err != nil {
		return r.fail(err)
	}
	if cap(r.out)-len(r.out) < 4096 { // append alone grows large slices too timidly
		r.out = slices.Grow(r.out, max(len(r.out), 8192))
	}
	r.out = append(r.out, '{')
	noted := false
	for i, f := range fields {
		if i > 0 {
			r.out = append(r.out, ',')
		}
		r.out = append(r.out, f.label...)
		if f.def == typename {
			r.out = bundle.AppendString(r.out, t.Name)
			continue
		}
		if !noted && f.isStored() {
			r.noteSchema(v)
			noted = true
		}
		if !r.field(f, v) {
			return false
		}
	}
	r.out = append(r.out, '}')
	return true
}

// noteSchema adds the $schema of v to extensions.schemas.
func (r *run) noteSchema(v *bundle.Value) {
	if s := v.Get("$schema"); s.Is(bundle.String) && s.Text != "" && !slices.Contains(r.schemas, s.Text) {
		r.schemas = append(r.schemas, s.Text)
	}
}

// field writes the value of one field of holder. It is where a null stops climbing.
func (r *run) field(f *field, holder *bundle.Value) bool {
	start := len(r.out)
	r.path = append(r.path, step{field: f})
	var ok bool
	if v, err := r.resolve(f, holder); err != nil {
		r.fail(err)
	} else {
		ok = r.value(f, f.def.Type, holder, v)
	}
	r.path = r.path[:len(r.path)-1]
	nullClimbs := !ok && f.def.Type.NonNull
	if !r.alive() || nullClimbs {
		return false
	}
	if !ok {
		r.cut(start)
		r.out = append(r.out, "null"...)
	}
	return true
}

// value writes v as type t. It is the value of the field f of holder, or an item of it.
func (r *run) value(f *field, t *ast.Type, holder, v *bundle.Value) bool {
	switch {
	case isDangling(v) && (t.NonNull || r.strict):
		return r.fail(errors.New(v.Text))
	case v == nil || v.Kind == bundle.Null:
		if !t.NonNull {
			r.out = append(r.out, "null"...)
			return true
		}
		if holder != nil && holder.Kind != bundle.Object {
			return r.fail(fmt.Errorf("%s is %s, not an object", holder.Place(""), holder.Kind))
		}
		return r.fail(fmt.Errorf("%s is required but missing", r.place(f, holder)))
	case t.Elem != nil:
		return r.items(f, t.Elem, holder, v)
	case f.result.Kind == ast.Object:
		return r.object(&f.selection, f.result, v)
	case f.result.Kind == ast.Interface:
		concrete, err := r.concreteType(f.result, v)
		if err != nil {
			return r.fail(err)
		}
		return r.object(&f.selection, concrete, v)
	}
	if err := r.checkStrict(v); err != nil {
		return r.fail(err)
	}
	if !r.scalar(f.result.Name, v) {
		return r.fail(fmt.Errorf("%s is %s that does not fit the type %s", r.place(f, holder), v.Kind, f.result.Name))
	}
	return true
}

// items writes a list. Items are never nullable, so one bad item fails it.
func (r *run) items(f *field, t *ast.Type, holder, v *bundle.Value) bool {
	if v.Kind != bundle.List {
		return r.fail(fmt.Errorf("%s is %s, not a list", r.place(f, holder), v.Kind))
	}
	r.out = append(r.out, '[')
	first := len(r.out)
	for i, item := range v.Members {
		before := len(r.out)
		if before > first {
			r.out = append(r.out, ',')
		}
		start := len(r.out)
		r.path = append(r.path, step{index: i})
		ok := r.value(f, t, holder, item.Value)
		r.path = r.path[:len(r.path)-1]
		if !ok || !r.alive() {
			return false
		}
		if string(r.out[start:]) == "{}" { // no fragment matched it
			r.cut(before)
		}
	}
	r.out = append(r.out, ']')
	return true
}

// place names the file and member that are being written.
func (r *run) place(f *field, holder *bundle.Value) string {
	name := f.def.Name
	if last := r.path[len(r.path)-1]; last.field == nil {
		name = fmt.Sprintf("%s[%d]", name, last.index)
	}
	if holder == nil {
		return name
	}
	return holder.Place(name)
}
