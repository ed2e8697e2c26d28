package executor

import (
	"encoding/json"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"qfleet/internal/bundle"
)

// Inputs are Values like the data they are compared with. A nil one is a
// variable that was not given, which is not the same as null.

func (r *run) readVariables(operation *ast.OperationDefinition, text json.RawMessage) gqlerror.List {
	var given *bundle.Value
	if len(text) > 0 {
		var err error
		if given, err = bundle.Decode(text); err != nil || (given.Kind != bundle.Object && given.Kind != bundle.Null) {
			return gqlerror.List{newError(codeRequest, nil, "the variables are not a JSON object")}
		}
	}
	r.variables = map[string]*bundle.Value{}
	for _, def := range operation.VariableDefinitions {
		v := given.Get(def.Variable)
		if v == nil && def.DefaultValue != nil {
			v = r.literal(def.DefaultValue)
		}
		r.variables[def.Variable] = r.coerce(def, def.Type, v)
	}
	return r.errors
}

// coerce checks a variable, or an item in one, against its type.
func (r *run) coerce(def *ast.VariableDefinition, t *ast.Type, v *bundle.Value) *bundle.Value {
	refuse := func(problem string) {
		r.errors = append(r.errors, newError(codeVariable, def.Position, "variable $%s of type %s %s", def.Variable, def.Type, problem))
	}
	switch {
	case v == nil:
		if t.NonNull {
			refuse("was not given")
		}
	case v.Kind == bundle.Null:
		if t.NonNull {
			refuse("cannot hold null")
		}
	case t.Elem != nil && v.Kind != bundle.List:
		return list(r.coerce(def, t.Elem, v))
	case t.Elem != nil:
		for i, item := range v.Members {
			v.Members[i].Value = r.coerce(def, t.Elem, item.Value)
		}
	case !accepts(r.bundle.Schema.AST.Types[t.NamedType], v):
		refuse("cannot hold the value given, which is " + v.Kind.String())
	}
	return v
}

func accepts(t *ast.Definition, v *bundle.Value) bool {
	switch t.Name {
	case "JSON":
		return true
	case "Boolean":
		return v.Kind == bundle.Boolean
	case "Int":
		return v.Kind == bundle.Number && isInt(v.Float())
	case "Float":
		return v.Kind == bundle.Number && isFinite(v.Float())
	}
	return v.Kind == bundle.String && (t.Kind != ast.Enum || t.EnumValues.ForName(v.Text) != nil)
}

// literal evaluates a value written in the query.
func (r *run) literal(v *ast.Value) *bundle.Value {
	switch v.Kind {
	case ast.Variable:
		return r.variables[v.Raw]
	case ast.NullValue:
		return null
	case ast.BooleanValue:
		return &bundle.Value{Kind: bundle.Boolean, Text: v.Raw}
	case ast.IntValue, ast.FloatValue:
		return &bundle.Value{Kind: bundle.Number, Text: v.Raw}
	case ast.ListValue, ast.ObjectValue:
		container := &bundle.Value{Kind: bundle.List}
		if v.Kind == ast.ObjectValue {
			container.Kind = bundle.Object
		}
		for _, child := range v.Children {
			container.Members = append(container.Members, bundle.Member{Key: child.Name, Value: r.literal(child.Value)})
		}
		return container
	default:
		return text(v.Raw)
	}
}

// argument returns the value of an argument, or nil if it is absent or null.
func (r *run) argument(args ast.ArgumentList, name string) *bundle.Value {
	if arg := args.ForName(name); arg != nil {
		if v := r.literal(arg.Value); !v.Is(bundle.Null) {
			return v
		}
	}
	return nil
}

var null = &bundle.Value{}

func text(s string) *bundle.Value { return &bundle.Value{Kind: bundle.String, Text: s} }

func list(items ...*bundle.Value) *bundle.Value {
	return listOf(items, func(v *bundle.Value) *bundle.Value { return v })
}

func listOf[T any](items []T, value func(T) *bundle.Value) *bundle.Value {
	members := make([]bundle.Member, len(items))
	for i, item := range items {
		members[i].Value = value(item)
	}
	return &bundle.Value{Kind: bundle.List, Members: members}
}
