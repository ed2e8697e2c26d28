// Package walk goes through a datafile, and keeps track of the JSON Schema and the
// GraphQL field of each value. It sees as much as qontract-validator's two programs do:
// allOf, anyOf, patternProperties and additionalProperties are not entered.
package walk

import (
	"fmt"
	"slices"

	"qfleet/internal/bundle"
	"qfleet/internal/bundle/schema"
	"qfleet/internal/core/diagnostic"
)

// The members that a bundler adds to datafiles, and as properties to their schemas.
const (
	ChecksumKey   = "$file_sha256sum"
	IdentifierKey = "__identifier"
)

// Walker is safe for concurrent use.
type Walker struct {
	Types *Types

	schemas map[string]*Schema
	// typesArePartial is set for the built-in GraphQL schema, which lacks most of a site's types.
	typesArePartial bool
}

// New takes the member "schemas" of a bundle.json.
func New(jsonSchemas *bundle.Value, graphQL *schema.Schema) (*Walker, error) {
	types, err := parseTypes(graphQL.JSON())
	if err != nil {
		return nil, fmt.Errorf("the GraphQL schema: %w", err)
	}
	w := &Walker{Types: types, schemas: map[string]*Schema{}, typesArePartial: IsBuiltin(graphQL)}
	for _, file := range jsonSchemas.Members {
		w.schemas[file.Key] = newSchema(file.Value)
	}
	return w, nil
}

// IsBuiltin reports whether s is qfleet's own subset, also after a trip through a bundle.json.
func IsBuiltin(s *schema.Schema) bool { return s.JSON() == schema.Builtin().JSON() }

// Schema returns the JSON Schema at path, or nil.
func (w *Walker) Schema(path string) *Schema { return w.schemas[path] }

// Node is one value of a datafile.
type Node struct {
	Value *bundle.Value
	// Parent is nil at the top of the file. Step leads from it to this node.
	Parent *Node
	Step   diagnostic.Step

	// Schema is nil where none is known. If it is a branch that Value's type has selected,
	// Around is the schema that has the oneOf.
	Schema, Around *Schema
	// Field is the one that holds Value, or the list or reference that Value is part of. It
	// is nil where none is known, and for a value that has selected its type in an interface.
	Field *Field
	// Identifying has the keys that tell this item of a list from the others.
	Identifying []string

	// scope has the fields of Value's members, while Field is nil.
	scope *Type
}

// Datafile calls visit for each value but those of $schema, and for a list or a mapping
// after its members.
func (w *Walker) Datafile(top *bundle.Value, schemaPath string, visit func(*Node)) {
	n := &Node{Value: top, scope: w.Types.OfDatafile(schemaPath)}
	n.Schema, n.Around = w.narrow(w.schemas[schemaPath], n.scope, top)
	if member := w.Types.member(n.scope, top); member != nil {
		n.scope = member
	}
	w.descend(n, visit)
}

func (w *Walker) descend(n *Node, visit func(*Node)) {
	children := make([]Node, len(n.Value.Members))
	for i, m := range n.Value.Members {
		child := &children[i]
		switch {
		case n.Value.Kind == bundle.List:
			*child = Node{Step: diagnostic.Step{Index: i, InList: true}, Schema: n.Schema.ofItems(), Field: n.Field, scope: n.scope}
		case m.Key == "$schema":
			continue
		default:
			*child = Node{Step: diagnostic.Step{Key: m.Key}, Schema: n.Schema.ofKey(m.Key)}
			child.scope, child.Field = n.fieldOf(m.Key)
		}
		child.Parent, child.Value = n, m.Value
		w.settle(child)
		if n.Step.InList && child.identifiesParent() {
			n.Identifying = append(n.Identifying, m.Key)
		}
		w.descend(child, visit)
	}
	visit(n)
}

func (n *Node) fieldOf(key string) (*Type, *Field) {
	if key == "$ref" {
		return n.scope, n.Field
	}
	if n.Field != nil {
		return n.Field.Type, n.Field.Type.Field(key)
	}
	if field := n.scope.Field(key); field != nil {
		return n.scope, field
	}
	return nil, nil
}

// settle makes the choices that depend on a node's value.
func (w *Walker) settle(n *Node) {
	var declared *Type
	if n.Field != nil {
		declared = n.Field.Type
	}
	n.Schema, n.Around = w.narrow(n.Schema, declared, n.Value)
	if member := w.Types.member(declared, n.Value); member != nil {
		n.scope, n.Field = member, nil
	}
}

func (n *Node) identifiesParent() bool {
	if n.Step.InList || n.Step.Key == "$ref" || !n.Field.identifies() {
		return false
	}
	return IsScalar(n.Value) || IsScalar(n.Value.Get("$ref"))
}

// IsScalar reports whether v is there, and neither a list nor a mapping.
func IsScalar(v *bundle.Value) bool {
	return v != nil && v.Kind != bundle.List && v.Kind != bundle.Object
}

// Path leads from the top of the file to n.
func (n *Node) Path() diagnostic.Path {
	var path diagnostic.Path
	for ; n.Parent != nil; n = n.Parent {
		path = append(path, n.Step)
	}
	slices.Reverse(path)
	return path
}

// Identity returns a mapping of those members of v that have one of the keys, sorted; or
// nil if there are none.
func Identity(v *bundle.Value, keys []string) *bundle.Value {
	var members []bundle.Member
	for _, key := range slices.Sorted(slices.Values(keys)) {
		if value := v.Get(key); value != nil {
			members = append(members, bundle.Member{Key: key, Value: value})
		}
	}
	if members == nil {
		return nil
	}
	return &bundle.Value{Kind: bundle.Object, Members: members}
}
