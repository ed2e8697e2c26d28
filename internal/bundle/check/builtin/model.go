package builtin

import (
	"maps"
	"slices"

	"qfleet/internal/bundle/schema"
)

// model is the built-in schema, widened by a site's.
type model struct {
	// shapes are by the name of their type, and files by $schema.
	shapes, files map[string]*shape
	// schemas has the built-in $schemas, and siteSchemas those that the site has a type for.
	schemas     []string
	schemaNames []schemaName
	siteSchemas map[string]bool
}

// shape is a kind of mapping.
type shape struct {
	name string
	// fields are those that files write and qfleet reads, and keys their names.
	fields map[string]*field
	keys   *vocabulary
	// unread has the other keys that are known to be valid.
	unread map[string]bool
	needed []string
	// schemas has the $schemas of the files of this kind.
	schemas []string
	// isFile is set for a kind that is referred to, and seldom if ever written in place.
	isFile bool

	// An interface has members, by the value of its key by. Those that only the site has are nil.
	by      string
	members map[string]*shape
	kinds   *vocabulary
	// family is a member's interface, and kind the value that picks the member.
	family *shape
	kind   string
}

type field struct {
	*schema.Field
	// shape is nil for a scalar or free-form field.
	shape *shape
	text  textRule
	// hasOnlyText is set for a free-form mapping whose values must be text.
	hasOnlyText bool
}

func newModel(site *schema.Schema) *model {
	m := &model{shapes: map[string]*shape{}, files: map[string]*shape{}, siteSchemas: map[string]bool{}}
	types := typesOf(schema.Builtin())
	for _, t := range types {
		m.shapes[t.Name] = &shape{name: t.Name, isFile: t.Datafile != "" && !slices.Contains(oftenInPlace, t.Name), fields: map[string]*field{}, unread: map[string]bool{}}
	}
	for _, t := range types {
		m.addFields(t, site.Type(t.Name))
		m.addMembers(t, site.Type(t.Name))
		m.addFile(t.Datafile, t)
		m.addFile(undeclaredFiles[t.Name], t)
	}
	m.schemas = slices.Sorted(maps.Keys(m.files))
	for _, name := range m.schemas {
		m.schemaNames = append(m.schemaNames, schemaNameOf(name))
	}
	for _, t := range typesOf(site) {
		m.siteSchemas[t.Datafile] = true
		m.addFile(t.Datafile, t)
	}
	for _, root := range site.Type("Query").Fields {
		m.siteSchemas[root.DatafileSchema] = true
	}
	delete(m.siteSchemas, "")
	return m
}

func typesOf(s *schema.Schema) (types []*schema.Type) {
	for _, definition := range s.Definitions {
		if t := s.Type(definition.Name); t != nil {
			types = append(types, t)
		}
	}
	return types
}

// addFields takes the site's type of the same name, which may be nil.
func (m *model) addFields(t, site *schema.Type) {
	s := m.shapes[t.Name]
	for _, key := range slices.Concat(bundlerKeys, realFields[t.Name], realFields[t.Interface]) {
		s.unread[key] = true
	}
	if site != nil {
		for _, f := range site.Fields {
			s.unread[f.Name] = true
		}
	}
	for _, f := range t.Fields {
		own := f
		if site != nil && site.Field(f.Name) != nil {
			own = site.Field(f.Name)
		}
		if !isWritten(t, f) || own.IsList != f.IsList || own.Type != f.Type {
			s.unread[f.Name] = true
			continue
		}
		s.fields[f.Name] = &field{Field: f, shape: m.shapes[f.Type], text: textRuleOf(t, f), hasOnlyText: slices.Contains(textMappings[t.Name], f.Name)}
		if own.IsRequired && isNeeded(t, f) {
			s.needed = append(s.needed, f.Name)
		}
	}
	s.keys = newVocabulary(slices.Sorted(maps.Keys(s.fields)))
}

// isWritten is false for a field whose value the server makes up.
func isWritten(t *schema.Type, f *schema.Field) bool {
	isMadeUp := f.Name == "schema" || (f.Name == "path" && t.Datafile != "")
	return !isMadeUp && (f.Kind() == schema.Stored || f.Kind() == schema.ResourceRef)
}

func (m *model) addMembers(t, site *schema.Type) {
	if t.Resolve.Strategy != schema.ByFieldMap {
		return
	}
	s := m.shapes[t.Name]
	s.by, s.members = t.Resolve.Field, map[string]*shape{}
	if site != nil {
		for kind := range site.Resolve.FieldMap {
			s.members[kind] = nil
		}
	}
	for kind, name := range t.Resolve.FieldMap {
		member := m.shapes[name]
		member.family, member.kind = s, kind
		s.members[kind] = member
	}
	s.kinds = newVocabulary(slices.Sorted(maps.Keys(s.members)))
}

// addFile notes that the files with a $schema are of type t.
func (m *model) addFile(name string, t *schema.Type) {
	if name == "" {
		return
	}
	if s := m.shapes[t.Name]; s != nil && m.files[name] == nil {
		m.files[name] = s
	}
	for _, s := range []*shape{m.shapes[t.Name], m.shapes[t.Interface]} {
		if s != nil && !slices.Contains(s.schemas, name) {
			s.schemas = append(s.schemas, name)
		}
	}
}

func (s *shape) accepts(key string) bool { return s.fields[key] != nil || s.unread[key] }

// mayHave reports whether the key is a field of s, or of one of its members.
func (s *shape) mayHave(key string) bool {
	for _, member := range s.members {
		if member != nil && member.fields[key] != nil {
			return true
		}
	}
	return s.fields[key] != nil
}
