package executor

import (
	"fmt"
	"slices"

	"github.com/vektah/gqlparser/v2/ast"

	"qfleet/internal/bundle/schema"
)

// selection is what a query asks of the objects at one place. Fragments and
// directives are worked out once for each type met there, not once per object.
type selection struct {
	sets   []ast.SelectionSet
	fields map[*ast.Definition][]*field
}

// field is one key of an answer: all mentions of one alias, merged.
type field struct {
	selection
	node   *ast.Field // the first mention
	label  string     // `"alias":`
	def    *ast.FieldDefinition
	result *ast.Definition // the named type inside def.Type
	conf   *schema.Field   // nil for introspection
	kind   schema.Kind
}

func (r *run) fields(s *selection, t *ast.Definition) ([]*field, error) {
	if fields, ok := s.fields[t]; ok {
		return fields, nil
	}
	c := collector{run: r, object: t, byAlias: map[string]*field{}, spread: map[string]bool{}}
	for _, set := range s.sets {
		c.collect(set)
	}
	if c.err != nil {
		return nil, c.err
	}
	if s.fields == nil {
		s.fields = map[*ast.Definition][]*field{}
	}
	s.fields[t] = c.fields
	r.spent += len(c.fields) * overhead
	return c.fields, nil
}

type collector struct {
	run     *run
	object  *ast.Definition
	fields  []*field
	byAlias map[string]*field
	spread  map[string]bool
	err     error
}

func (c *collector) collect(set ast.SelectionSet) {
	for _, item := range set {
		switch item := item.(type) {
		case *ast.Field:
			if c.included(item.Directives) {
				c.add(item)
			}
		case *ast.InlineFragment:
			if c.included(item.Directives) && c.applies(item.TypeCondition) {
				c.collect(item.SelectionSet)
			}
		case *ast.FragmentSpread:
			if !c.spread[item.Name] && c.included(item.Directives) && c.applies(item.Definition.TypeCondition) {
				c.spread[item.Name] = true
				c.collect(item.Definition.SelectionSet)
			}
		}
	}
}

func (c *collector) applies(condition string) bool {
	return condition == "" || condition == c.object.Name || slices.Contains(c.object.Interfaces, condition)
}

func (c *collector) included(directives ast.DirectiveList) bool {
	return !c.says(directives.ForName("skip"), "true") && !c.says(directives.ForName("include"), "false")
}

func (c *collector) says(directive *ast.Directive, value string) bool {
	if directive == nil {
		return false
	}
	condition := c.run.argument(directive.Arguments, "if")
	if condition == nil { // a variable with a default can still be given as null
		c.err = fmt.Errorf("the condition of @%s is null", directive.Name)
		return false
	}
	return condition.Text == value
}

var typename = &ast.FieldDefinition{Name: "__typename", Type: ast.NonNullNamedType("String", nil)}

func (c *collector) add(node *ast.Field) {
	f := c.byAlias[node.Alias]
	if f == nil {
		s := c.run.bundle.Schema
		f = &field{node: node, label: `"` + node.Alias + `":`, def: typename}
		if node.Name != typename.Name {
			f.def = c.object.Fields.ForName(node.Name)
		}
		f.result = s.AST.Types[f.def.Type.Name()]
		if t := s.Type(c.object.Name); t != nil {
			f.conf = t.Field(node.Name)
		}
		if f.conf != nil {
			f.kind = f.conf.Kind()
		}
		c.byAlias[node.Alias] = f
		c.fields = append(c.fields, f)
	}
	if len(node.SelectionSet) > 0 {
		f.sets = append(f.sets, node.SelectionSet)
	}
}
