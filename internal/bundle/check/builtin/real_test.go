package builtin

import (
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"

	"qfleet/internal/bundle"
	"qfleet/internal/bundle/schema"
	"qfleet/internal/core/diagnostic"
	"qfleet/internal/testing/testenv"
)

type object = map[string]any

// form is one kind of mapping of qontract-schemas.
type form struct {
	// fixed has the key that picks this kind, if any.
	fixed   object
	members map[string]member
}

type member struct {
	isList bool
	values []string
	forms  func() []form
}

// prober writes each real name into a file, in the company in which it is most suspect:
// with nothing further out, and with every mapping that may lie further in.
type prober struct {
	*testing.T
	rules  *Rules
	probes int
}

func newProber(t *testing.T) *prober { return &prober{T: t, rules: New(schema.Builtin())} }

// deepest ends the types that hold themselves.
const deepest = 6

func (p *prober) file(name string, forms []form) {
	p.expectNoAlarm(object{"$schema": name})
	depth := deepest
	if p.rules.model.files[name] != nil {
		depth = 0
	}
	p.forms(forms, depth, func(content object) object {
		content["$schema"] = name
		return content
	})
}

func (p *prober) forms(forms []form, depth int, wrap func(object) object) {
	for _, f := range forms {
		content := object{}
		for key, m := range f.members {
			content[key] = m.bare()
		}
		maps.Copy(content, f.fixed)
		p.expectNoAlarm(wrap(content), slices.Collect(maps.Keys(f.members))...)
		for key, m := range f.members {
			inside := func(value any) object {
				content := object{key: m.written(value)}
				maps.Copy(content, f.fixed)
				return wrap(content)
			}
			p.expectNoAlarm(inside(object{}), key)
			for _, value := range m.values {
				p.expectNoAlarm(inside(value), value)
			}
			if depth < deepest {
				p.forms(m.forms(), depth+1, func(inner object) object { return inside(inner) })
			}
		}
	}
}

func (m member) written(value any) any {
	if m.isList {
		return []any{value}
	}
	return value
}

// bare is the member with an empty mapping of each kind.
func (m member) bare() any {
	items := []any{object{}}
	for _, f := range m.forms() {
		items = append(items, f.fixed)
	}
	if m.isList {
		return items
	}
	return items[len(items)-1]
}

func (p *prober) expectNoAlarm(content object, names ...string) {
	p.probes++
	raw, err := json.Marshal(object{"data": object{"/a.yml": content}, "resources": object{}, "graphql": json.RawMessage(smallest)})
	require.NoError(p, err)
	b, err := bundle.Parse("probe", raw)
	require.NoError(p, err)
	w := &walk{Rules: p.rules, others: nothing{}}
	w.local = -len(raw) // Wrong types are expected, and must not use up the limit.
	w.file(b.Datafiles.Get("/a.yml"))
	for _, d := range w.found {
		isAboutName := d.Code == diagnostic.UnknownField || d.Code == diagnostic.UnknownValue
		if d.Code == diagnostic.UnknownSchema || (isAboutName && slices.Contains(names, d.Subject)) {
			p.Errorf("%s: %.160s", content["$schema"], d.Message)
		}
	}
}

const smallest = `[{"name": "Query", "fields": [{"name": "a", "type": "string"}]}]`

type nothing struct{}

func (nothing) SchemaOf(string) (string, bool) { return "", false }
func (nothing) Datafile(string) *bundle.File   { return nil }
func (nothing) HasResource(string) bool        { return false }

func realGraphQL(t *testing.T) *schema.Schema {
	t.Helper()
	s, err := schema.ReadFile(testenv.Upstream(t, "graphql-schema.json"))
	require.NoError(t, err)
	return s
}

func formsOfType(s *schema.Schema, t *schema.Type) (forms []form) {
	if t == nil {
		return nil
	}
	for kind, name := range t.Resolve.FieldMap {
		forms = append(forms, form{object{t.Resolve.Field: kind}, membersOfType(s, s.Type(name))})
		forms = append(forms, form{object{}, map[string]member{t.Resolve.Field: {values: []string{kind}, forms: func() []form { return nil }}}})
	}
	if forms == nil {
		forms = []form{{object{}, membersOfType(s, t)}}
	}
	return forms
}

// membersOfType does not go into the types of datafiles, which are referred to.
func membersOfType(s *schema.Schema, t *schema.Type) map[string]member {
	members := map[string]member{}
	for _, f := range t.Fields {
		inner := s.Type(f.Type)
		if inner != nil && (inner.Datafile != "" || f.Kind() != schema.Stored) {
			inner = nil
		}
		members[f.Name] = member{isList: f.IsList, forms: func() []form { return formsOfType(s, inner) }}
	}
	return members
}

func TestNoNameOfTheRealGraphQLSchemaIsAnAlarm(t *testing.T) {
	full, p := realGraphQL(t), newProber(t)
	for _, each := range typesOf(full) {
		for _, name := range []string{each.Datafile, undeclaredFiles[each.Name]} {
			if name != "" {
				p.file(name, formsOfType(full, each))
			}
		}
	}
	for _, root := range full.Type("Query").Fields {
		if root.DatafileSchema != "" {
			p.file(root.DatafileSchema, formsOfType(full, full.Type(root.Type)))
		}
	}
	assert.Greater(t, p.probes, 2000)
}

func TestUniqueFieldsAreThoseOfTheRealSchema(t *testing.T) {
	var document struct {
		Confs []struct {
			Name   string
			Fields []struct {
				Name     string
				IsUnique bool
			}
		}
	}
	require.NoError(t, json.Unmarshal([]byte(realGraphQL(t).JSON()), &document))
	for _, conf := range document.Confs {
		var theirs, ours []string
		for _, f := range conf.Fields {
			if own := schema.Builtin().Type(conf.Name); f.IsUnique && own != nil && own.Field(f.Name) != nil {
				theirs = append(theirs, f.Name)
			}
		}
		for _, f := range uniqueFields[conf.Name] {
			ours = append(ours, f.key)
		}
		assert.ElementsMatch(t, theirs, ours, conf.Name)
	}
}

// jsonSchemas has qontract-schemas' files by their $schema.
type jsonSchemas map[string]object

func realJSONSchemas(t *testing.T) jsonSchemas {
	t.Helper()
	dir := os.Getenv("QFLEET_TEST_QONTRACT_SCHEMAS")
	if dir == "" {
		t.Skipf("%s cannot run: set QFLEET_TEST_QONTRACT_SCHEMAS to a checkout of qontract-schemas", t.Name())
	}
	dir = filepath.Join(dir, "schemas")
	all := jsonSchemas{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		var content object
		err = yaml.Load(text, &content, yaml.WithUniqueKeys(false))
		all["/"+name] = content
		return err
	}))
	return all
}

// branches returns a schema, and all that it stands for by $ref, items and the combining keywords.
func (all jsonSchemas) branches(value any) []object {
	s, ok := value.(object)
	if !ok {
		return nil
	}
	found := append([]object{s}, all.branches(s["items"])...)
	if ref, ok := s["$ref"].(string); ok && !strings.HasSuffix(ref, "/crossref") {
		file, definition, isPart := strings.Cut(ref, "#/definitions/")
		var target any = all[file]
		if definitions, _ := all[file]["definitions"].(object); isPart {
			target = definitions[definition]
		}
		found = append(found, all.branches(target)...)
	}
	for _, keyword := range []string{"oneOf", "anyOf", "allOf"} {
		list, _ := s[keyword].([]any)
		for _, branch := range list {
			found = append(found, all.branches(branch)...)
		}
	}
	return found
}

func (all jsonSchemas) member(value any) member {
	m := member{forms: func() []form { return all.forms(value) }}
	for _, branch := range all.branches(value) {
		m.isList = m.isList || branch["type"] == "array"
		values, _ := branch["enum"].([]any)
		for _, value := range values {
			if text, ok := value.(string); ok {
				m.values = append(m.values, text)
			}
		}
	}
	return m
}

func (all jsonSchemas) forms(value any) (forms []form) {
	for _, branch := range all.branches(value) {
		properties, _ := branch["properties"].(object)
		members := map[string]member{}
		for key, property := range properties {
			members[key] = all.member(property)
		}
		// Beside a oneOf stands all that any of its branches has. Those say what goes together.
		if _, isUnion := branch["oneOf"]; isUnion && properties["provisioner"] != nil {
			delete(members, "resources")
		}
		before := len(forms)
		for _, key := range []string{"provider", "service", "product", "type"} {
			for _, kind := range members[key].values {
				forms = append(forms, form{object{key: kind}, members})
			}
		}
		if len(forms) == before && len(members) > 0 {
			forms = append(forms, form{object{}, members})
		}
	}
	return forms
}

func TestNoNameOfTheRealJSONSchemasIsAnAlarm(t *testing.T) {
	all, p := realJSONSchemas(t), newProber(t)
	for name, content := range all {
		p.file(name, all.forms(content))
	}
	assert.Greater(t, p.probes, 2000)
}
