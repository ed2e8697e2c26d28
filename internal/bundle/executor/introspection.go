package executor

import (
	"errors"
	"strconv"

	"github.com/vektah/gqlparser/v2/ast"

	"qfleet/internal/bundle"
	"qfleet/internal/bundle/schema"
)

// introspection describes a schema as a graph of Values, which queries then walk like any data.
type introspection struct {
	schema *bundle.Value
	types  map[string]*bundle.Value
}

func (r *run) introspect(f *field, holder *bundle.Value) (*bundle.Value, error) {
	if holder != nil {
		return holder.Get(f.def.Name), nil
	}
	if r.meta == nil {
		r.meta = describe(r.bundle.Schema)
	}
	if f.def.Name == "__schema" {
		return r.meta.schema, nil
	}
	name := r.argument(f.node.Arguments, "name")
	if name == nil {
		return nil, errors.New("the name of a __type is null")
	}
	return r.meta.types[name.Text], nil
}

// members are those of an object; a nil one reads as null.
type members map[string]*bundle.Value

func (m members) object() *bundle.Value {
	v := &bundle.Value{Kind: bundle.Object}
	for key, value := range m {
		v.Members = append(v.Members, bundle.Member{Key: key, Value: value})
	}
	return v
}

func boolean(b bool) *bundle.Value {
	return &bundle.Value{Kind: bundle.Boolean, Text: strconv.FormatBool(b)}
}

func optionalText(s string) *bundle.Value {
	if s == "" {
		return nil
	}
	return text(s)
}

func describe(s *schema.Schema) *introspection {
	in := &introspection{types: map[string]*bundle.Value{}}
	for _, def := range s.Definitions {
		in.types[def.Name] = &bundle.Value{}
	}
	for _, def := range s.Definitions {
		*in.types[def.Name] = *in.definition(def, s.AST.PossibleTypes[def.Name])
	}
	in.schema = members{
		"queryType": in.types[s.AST.Query.Name],
		"types":     listOf(s.Definitions, in.named),
		"directives": listOf([]string{"include", "skip", "deprecated", "specifiedBy", "oneOf"},
			func(name string) *bundle.Value { return in.directive(s.AST.Directives[name]) }),
	}.object()
	return in
}

func (in *introspection) named(def *ast.Definition) *bundle.Value { return in.types[def.Name] }

func (in *introspection) definition(def *ast.Definition, implementers []*ast.Definition) *bundle.Value {
	m := members{"kind": text(string(def.Kind)), "name": text(def.Name), "description": optionalText(def.Description)}
	if def.Kind == ast.Enum {
		m["enumValues"] = listOf(def.EnumValues, func(v *ast.EnumValueDefinition) *bundle.Value {
			return entry(v.Name, v.Description).object()
		})
	}
	if def.IsCompositeType() {
		var fields []*bundle.Value
		for _, f := range def.Fields {
			if f.Name != "__schema" && f.Name != "__type" {
				fields = append(fields, in.field(f))
			}
		}
		m["fields"] = list(fields...)
		m["interfaces"] = listOf(def.Interfaces, func(name string) *bundle.Value { return in.types[name] })
	}
	if def.Kind == ast.Interface {
		var objects []*ast.Definition
		for _, implementer := range implementers {
			if implementer.Kind == ast.Object {
				objects = append(objects, implementer)
			}
		}
		m["possibleTypes"] = listOf(objects, in.named)
	}
	return m.object()
}

// entry has what fields, arguments and enum values share. Confs cannot deprecate anything.
func entry(name, description string) members {
	return members{"name": text(name), "description": optionalText(description), "isDeprecated": boolean(false)}
}

func (in *introspection) field(f *ast.FieldDefinition) *bundle.Value {
	m := entry(f.Name, f.Description)
	m["type"], m["args"] = in.reference(f.Type), listOf(f.Arguments, in.argument)
	return m.object()
}

func (in *introspection) argument(arg *ast.ArgumentDefinition) *bundle.Value {
	m := entry(arg.Name, arg.Description)
	m["type"] = in.reference(arg.Type)
	if arg.DefaultValue != nil {
		m["defaultValue"] = text(arg.DefaultValue.String())
	}
	return m.object()
}

func (in *introspection) directive(d *ast.DirectiveDefinition) *bundle.Value {
	return members{
		"name":         text(d.Name),
		"description":  optionalText(d.Description),
		"isRepeatable": boolean(d.IsRepeatable),
		"args":         listOf(d.Arguments, in.argument),
		"locations":    listOf(d.Locations, func(l ast.DirectiveLocation) *bundle.Value { return text(string(l)) }),
	}.object()
}

func (in *introspection) reference(t *ast.Type) *bundle.Value {
	v := in.types[t.NamedType]
	if t.Elem != nil {
		v = members{"kind": text("LIST"), "ofType": in.reference(t.Elem)}.object()
	}
	if t.NonNull {
		v = members{"kind": text("NON_NULL"), "ofType": v}.object()
	}
	return v
}
