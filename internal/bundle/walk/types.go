package walk

import (
	"encoding/json"
	"slices"
	"strings"

	"qfleet/internal/bundle"
)

// Type is a GraphQL type, with the marks that only a bundler and a validator read.
type Type struct {
	Name      string   `json:"name"`
	Fields    []*Field `json:"fields"`
	Datafile  string   `json:"datafile"`
	Interface string   `json:"interface"`

	IsInterface bool `json:"isInterface"`
	Resolve     struct {
		Strategy string            `json:"strategy"`
		Field    string            `json:"field"`
		FieldMap map[string]string `json:"fieldMap"`
	} `json:"interfaceResolve"`

	// Identifying has the fields that together tell the items of a list apart, sorted.
	Identifying []string `json:"-"`

	fields map[string]*Field
}

// Field is a field of a Type.
type Field struct {
	Name           string `json:"name"`
	TypeName       string `json:"type"`
	DatafileSchema string `json:"datafileSchema"`
	IsRequired     bool   `json:"isRequired"`
	// IsUnique is nil unless the mark is written, be it as false.
	IsUnique        *bool `json:"isUnique"`
	IsContextUnique bool  `json:"isContextUnique"`

	// Type is nil for a scalar.
	Type *Type `json:"-"`
	// UniqueIn is the type, or its interface, of which no two may have the same value here.
	UniqueIn *Type `json:"-"`
}

// Field returns nil if there is no such field, or no type.
func (t *Type) Field(name string) *Field {
	if t == nil {
		return nil
	}
	return t.fields[name]
}

// selector returns the value by which an interface tells the type of v, or nil.
func (t *Type) selector(v *bundle.Value) *bundle.Value {
	if t == nil || !t.IsInterface || t.Resolve.Strategy != "fieldMap" {
		return nil
	}
	if value := v.Get(t.Resolve.Field); value.Is(bundle.String) && value.Text != "" {
		return value
	}
	return nil
}

func (f *Field) isUnique() bool { return f != nil && f.IsUnique != nil && *f.IsUnique }

func (f *Field) identifies() bool { return f != nil && (f.IsContextUnique || f.isUnique()) }

// Types are those of one GraphQL schema.
type Types struct {
	// All is in the order of the schema's file.
	All []*Type

	byName   map[string]*Type
	bySchema map[string]*Type
}

// OfDatafile returns the type of the datafiles with that $schema, or nil.
func (ts *Types) OfDatafile(schema string) *Type { return ts.bySchema[schema] }

// IsOfDatafiles reports whether t, or its interface, is the type of some datafiles.
func (ts *Types) IsOfDatafiles(t *Type) bool {
	for _, other := range ts.bySchema {
		if other != nil && (other == t || other.Name == t.Interface) {
			return true
		}
	}
	return false
}

// member returns the type of v if t is an interface that has one for it, or nil.
func (ts *Types) member(t *Type, v *bundle.Value) *Type {
	if selector := t.selector(v); selector != nil {
		return ts.byName[t.Resolve.FieldMap[selector.Text]]
	}
	return nil
}

func parseTypes(confs string) (*Types, error) {
	var file struct {
		Confs []*Type `json:"confs"`
	}
	var into any = &file
	if strings.HasPrefix(strings.TrimSpace(confs), "[") {
		into = &file.Confs
	}
	if err := json.Unmarshal([]byte(confs), into); err != nil {
		return nil, err
	}
	ts := &Types{All: file.Confs, byName: map[string]*Type{}, bySchema: map[string]*Type{}}
	for _, t := range ts.All {
		ts.add(t)
	}
	for _, t := range ts.All {
		ts.link(t)
	}
	for _, root := range ts.byName["Query"].Fields {
		if root.DatafileSchema != "" {
			ts.bySchema[root.DatafileSchema] = root.Type
		}
	}
	return ts, nil
}

func (ts *Types) add(t *Type) {
	ts.byName[t.Name] = t
	if t.Datafile != "" {
		ts.bySchema[t.Datafile] = t
	}
	t.fields = make(map[string]*Field, len(t.Fields))
	for _, f := range t.Fields {
		t.fields[f.Name] = f
	}
}

func (ts *Types) link(t *Type) {
	implemented := ts.byName[t.Interface]
	for name, f := range t.fields {
		f.Type = ts.byName[f.TypeName]
		switch {
		case implemented.Field(name).isUnique():
			f.UniqueIn = implemented
		case f.isUnique():
			f.UniqueIn = t
		}
		if f.identifies() {
			t.Identifying = append(t.Identifying, name)
		}
	}
	slices.Sort(t.Identifying)
}
