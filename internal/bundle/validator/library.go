package validator

import (
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"qfleet/internal/bundle"
	"qfleet/internal/core/diagnostic"
)

var errNoSuchSchema = errors.New("there is no such schema")

// library has a site's JSON Schemas, and compiles each when it is first needed.
type library struct {
	documents documents
	// faults are the ways in which the files are not Draft 6.
	faults []diagnostic.Diagnostic

	mu       sync.RWMutex
	compiler *jsonschema.Compiler
	compiled map[string]compiled
	// byLocation has every compiled schema, as errors name theirs only by location.
	byLocation map[string]*jsonschema.Schema
}

type compiled struct {
	schema *jsonschema.Schema
	err    error
}

// documents are schemas by path. As the compiler's only loader, they keep it from the
// network and the disk.
type documents map[string]any

func (d documents) Load(location string) (any, error) {
	parsed, err := url.Parse(location)
	if err != nil || parsed.Scheme != siteScheme || d[parsed.Path] == nil {
		return nil, errNoSuchSchema
	}
	return d[parsed.Path], nil
}

func newLibrary(files *bundle.Value) (*library, error) {
	l := &library{
		documents:  documents{},
		faults:     Unreadable(files),
		compiled:   map[string]compiled{},
		byLocation: map[string]*jsonschema.Schema{},
	}
	l.compiler = newCompiler(l.documents)
	meta, err := l.compile(draft6)
	if err != nil {
		return nil, err
	}
	meta.Properties["enum"].MinItems = nil // See relaxEnum.
	meta.Properties["enum"].UniqueItems = false

	for _, file := range files.Members {
		if file.Value.Get(unreadableKey) != nil {
			l.documents[file.Key] = gap(schemasDir + file.Key + " cannot be read")
			continue
		}
		document := plain(file.Value)
		faults := l.validate(meta, document)
		l.documents[file.Key] = withGaps(file.Key, document, faults)
		l.faults = append(l.faults, inFile(schemasDir+file.Key, faults)...)
	}
	p := preparer{documents: l.documents, prepared: map[address]bool{}}
	for _, file := range files.Members {
		p.prepare(l.documents[file.Key], address{file: file.Key})
	}
	slices.SortFunc(p.dangling, func(a, b diagnostic.Diagnostic) int { return strings.Compare(a.String(), b.String()) })
	l.faults = append(l.faults, p.dangling...)
	return l, nil
}

func newCompiler(loader documents) *jsonschema.Compiler {
	c := jsonschema.NewCompiler()
	c.DefaultDraft(jsonschema.Draft6)
	c.UseLoader(loader)
	c.UseRegexpEngine(compilePattern)
	// The drafts' own metaschemas use these.
	for _, name := range []string{"uri", "uri-reference"} {
		c.RegisterFormat(&jsonschema.Format{Name: name, Validate: func(any) error { return nil }})
	}
	return c
}

// paths returns those of the files, sorted.
func (l *library) paths() []string { return slices.Sorted(maps.Keys(l.documents)) }

// find returns the schema that a $schema names, or errNoSuchSchema.
func (l *library) find(name string) (*jsonschema.Schema, error) {
	if draftURL.MatchString(name) {
		return l.compile(name)
	}
	at, isLocal := resolve("/", name)
	value, _, _ := locate(l.documents[at.file], at.tokens())
	if !isLocal || !isSchema(value) {
		return nil, errNoSuchSchema
	}
	return l.compile(at.url())
}

func (l *library) compile(location string) (*jsonschema.Schema, error) {
	l.mu.RLock()
	result, ok := l.compiled[location]
	l.mu.RUnlock()
	if ok {
		return result.schema, result.err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	result.schema, result.err = l.compiler.Compile(location)
	l.compiled[location] = result
	l.index(result.schema)
	return result.schema, result.err
}

// newInline compiles a schema that refers to nothing but itself, as a $schemaRef does.
func newInline(source *bundle.Value) (*library, *jsonschema.Schema, error) {
	const file = "/$schemaRef"
	l, err := newLibrary(&bundle.Value{Kind: bundle.Object, Members: []bundle.Member{{Key: file, Value: source}}})
	if err != nil {
		return nil, nil, err
	}
	s, err := l.find(file)
	return l, s, err
}

// index finishes what has just been compiled. It takes a schema, or any of the forms in
// which the library holds several.
func (l *library) index(v any) {
	switch v := v.(type) {
	case []*jsonschema.Schema:
		for _, s := range v {
			l.index(s)
		}
	case *jsonschema.Schema:
		if v == nil || l.byLocation[v.Location] != nil {
			return
		}
		l.byLocation[v.Location] = v
		l.index(slices.Collect(maps.Values(v.Properties)))
		l.index(slices.Collect(maps.Values(v.PatternProperties)))
		for _, dependency := range v.Dependencies {
			l.index(dependency)
		}
		for _, inner := range []any{v.Ref, v.Not, v.AllOf, v.AnyOf, v.OneOf, v.PropertyNames, v.AdditionalProperties, v.Contains, v.Items, v.AdditionalItems} {
			l.index(inner)
		}
		if all := speedUp(v); all != nil {
			l.byLocation[all.Location] = all
		}
	}
}

// at returns the compiled schema that an error names.
func (l *library) at(location string) *jsonschema.Schema {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if s := l.byLocation[location]; s != nil {
		return s
	}
	return &jsonschema.Schema{}
}
