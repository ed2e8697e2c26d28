package schema

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
)

//go:generate go run ./gen

//go:embed builtin.graphql
var builtinText string

// Builtin returns the subset of qontract-schemas that qfleet knows by itself.
func Builtin() *Schema { return builtin() }

var builtin = sync.OnceValue(func() *Schema {
	s, err := fromAnnotated(builtinText)
	if err != nil {
		panic(fmt.Sprintf("builtin.graphql: %v", err))
	}
	return s
})

// fromAnnotated reads the notation that the head of builtin.graphql describes.
func fromAnnotated(text string) (*Schema, error) {
	document, err := parser.ParseSchema(&ast.Source{Input: text})
	if err != nil {
		return nil, err
	}
	var types []*Type
	for _, def := range document.Definitions {
		types = append(types, annotatedType(def, document.Definitions))
	}
	confs, err := json.Marshal(map[string][]*Type{"confs": types})
	if err != nil {
		return nil, err
	}
	return Parse(string(confs))
}

func annotatedType(def *ast.Definition, all ast.DefinitionList) *Type {
	t := &Type{
		Name:        def.Name,
		Datafile:    argument(def.Directives, "datafile", "schema"),
		IsInterface: def.Kind == ast.Interface,
	}
	if t.IsInterface {
		t.Resolve.Strategy = BySchema
	}
	if field := argument(def.Directives, "by", "field"); field != "" {
		t.Resolve = Resolution{Strategy: ByFieldMap, Field: field, FieldMap: map[string]string{}}
		for _, other := range all {
			if len(other.Interfaces) > 0 && other.Interfaces[0] == def.Name {
				t.Resolve.FieldMap[argument(other.Directives, "when", "is")] = other.Name
			}
		}
	}

	var inherited ast.FieldList
	if t.Datafile != "" {
		inherited = append(inherited, all.ForName(datafileType).Fields...)
	}
	if len(def.Interfaces) > 0 {
		t.Interface = def.Interfaces[0]
		inherited = append(inherited, all.ForName(t.Interface).Fields...)
	}
	inherited = slices.DeleteFunc(inherited, func(f *ast.FieldDefinition) bool { return def.Fields.ForName(f.Name) != nil })
	for _, field := range append(inherited, def.Fields...) {
		t.Fields = append(t.Fields, annotatedField(def, field, all))
	}
	return t
}

func annotatedField(parent *ast.Definition, def *ast.FieldDefinition, all ast.DefinitionList) *Field {
	f := &Field{
		Name:            def.Name,
		Type:            def.Type.Name(),
		IsList:          def.Type.Elem != nil,
		IsRequired:      def.Type.NonNull,
		IsSearchable:    def.Directives.ForName("search") != nil,
		ResolveResource: def.Directives.ForName("resource") != nil,
	}
	f.IsResource = f.ResolveResource || f.Type == resourceType
	target := all.ForName(f.Type)
	if target == nil {
		f.Type = strings.ToLower(f.Type)
		return f
	}
	f.IsInterface = target.Kind == ast.Interface
	datafile := argument(target.Directives, "datafile", "schema")
	if parent.Name == "Query" {
		f.DatafileSchema = datafile
	} else if at := argument(def.Directives, "back", "at"); at != "" {
		f.Synthetic = Synthetic{Schema: datafile, SubAttr: at}
	}
	return f
}

// argument returns the text of a directive's argument, or "" if there is none.
func argument(directives ast.DirectiveList, directive, name string) string {
	if d := directives.ForName(directive); d != nil {
		return d.Arguments.ForName(name).Value.Raw
	}
	return ""
}
