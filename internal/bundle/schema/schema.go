// Package schema turns the type list of qontract-schemas ("confs") into a
// GraphQL schema, and holds the built-in subset of it.
package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
)

// Schema is a checked list of types. It is immutable.
type Schema struct {
	// AST is what queries are validated against.
	AST *ast.Schema
	// Definitions are the types of AST, in the order of introspection.
	Definitions []*ast.Definition

	text      string
	types     map[string]*Type
	datafiles map[string]*Type
}

// Type returns the type of that name, or nil.
func (s *Schema) Type(name string) *Type { return s.types[name] }

// DatafileType returns the type of the datafiles with that $schema, or nil.
func (s *Schema) DatafileType(schema string) *Type { return s.datafiles[schema] }

// JSON returns the confs as the graphql member of a bundle holds them.
func (s *Schema) JSON() string { return s.text }

// recent holds the schemas parsed last. Nearly every bundle has the confs of
// the one before, and building them takes longer than indexing a small bundle.
var recent struct {
	sync.Mutex
	schemas []*Schema
}

const keepRecent = 4

// Parse reads confs in JSON, either {"confs": [...]} or the bare list. Text
// that it has just seen gives the same *Schema again.
func Parse(text string) (*Schema, error) {
	recent.Lock()
	defer recent.Unlock()
	for _, s := range recent.schemas {
		if s.text == text {
			return s, nil
		}
	}
	s, err := build(strings.Clone(text)) // text may be a slice of a whole bundle
	if err != nil {
		return nil, err
	}
	recent.schemas = append([]*Schema{s}, recent.schemas[:min(len(recent.schemas), keepRecent-1)]...)
	return s, nil
}

func build(text string) (*Schema, error) {
	types, err := decode([]byte(text))
	if err != nil {
		return nil, err
	}
	s := &Schema{text: text, types: map[string]*Type{}, datafiles: map[string]*Type{}}
	for _, t := range types {
		if err := prepare(t); err != nil {
			return nil, err
		}
		s.types[t.Name] = t
		if t.Datafile != "" {
			s.datafiles[t.Datafile] = t
		}
	}
	if s.types["Query"] == nil {
		return nil, errors.New("confs has no Query type")
	}

	sdl := []string{jsonScalar}
	for _, t := range types {
		sdl = append(sdl, s.declare(t))
	}
	s.AST, err = gqlparser.LoadSchema(&ast.Source{Input: strings.Join(sdl, "\n")})
	if invalid, ok := errors.AsType[*gqlerror.Error](err); ok {
		return nil, errors.New(invalid.Message) // its position is in text that nobody sees
	} else if err != nil {
		return nil, err
	}
	s.AST.Mutation, s.AST.Subscription = nil, nil
	delete(s.AST.Directives, "defer") // gqlparser's own addition
	s.order(types)
	return s, nil
}

func decode(text []byte) ([]*Type, error) {
	var document struct {
		Confs []*Type `json:"confs"`
	}
	var into any = &document
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("[")) {
		into = &document.Confs
	}
	err := json.Unmarshal(text, into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil, fmt.Errorf("not a list of GraphQL types: unexpected %s at %q", mismatch.Value, mismatch.Field)
	}
	return document.Confs, err
}

var validName = regexp.MustCompile(`^[_A-Za-z]\w*$`)

// prepare checks what the SDL could not show, and indexes the fields.
func prepare(t *Type) error {
	if t == nil || !validName.MatchString(t.Name) {
		return errors.New("a type in confs has no valid name")
	}
	if t.IsInterface && t.Resolve.Strategy != ByFieldMap && t.Resolve.Strategy != BySchema {
		return fmt.Errorf("interface %s: unknown strategy %q", t.Name, t.Resolve.Strategy)
	}
	t.fields = make(map[string]*Field, len(t.Fields))
	var unique []*Field
	for _, f := range t.Fields {
		if f == nil || !validName.MatchString(f.Name) || !validName.MatchString(f.Type) {
			return fmt.Errorf("type %s: a field has no valid name and type", t.Name)
		}
		if earlier := t.fields[f.Name]; earlier != nil {
			unique[slices.Index(unique, earlier)] = f
		} else {
			unique = append(unique, f)
		}
		t.fields[f.Name] = f
	}
	t.Fields = unique
	return nil
}

// order lists the definitions as qontract-server does: each object type, then
// the interfaces and scalars that it is first to use. What nothing uses is
// not part of the schema.
func (s *Schema) order(types []*Type) {
	seen := map[string]bool{}
	var visit func(name string)
	list := func(def *ast.Definition) {
		s.Definitions = append(s.Definitions, def)
		for _, name := range def.Interfaces {
			visit(name)
		}
		for _, f := range def.Fields {
			if strings.HasPrefix(f.Name, "__") {
				continue
			}
			visit(f.Type.Name())
			for _, arg := range f.Arguments {
				visit(arg.Type.Name())
			}
		}
	}
	visit = func(name string) {
		if !seen[name] {
			seen[name] = true
			list(s.AST.Types[name])
		}
	}
	for _, t := range types {
		seen[t.Name] = !t.IsInterface
	}
	for _, t := range types {
		if !t.IsInterface {
			list(s.AST.Types[t.Name])
		}
	}
	visit("Boolean")
	visit("__Schema")
	maps.DeleteFunc(s.AST.Types, func(name string, _ *ast.Definition) bool { return !seen[name] })
}
