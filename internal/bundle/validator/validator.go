// Package validator makes qontract-validator's checks, by a site's JSON Schemas.
package validator

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"qfleet/internal/base/words"
	"qfleet/internal/bundle"
	"qfleet/internal/bundle/check"
	"qfleet/internal/bundle/schema"
	"qfleet/internal/bundle/walk"
	"qfleet/internal/compat/py"
	"qfleet/internal/core/diagnostic"
)

// Validator is a check.Rules.
type Validator struct {
	files   *bundle.Value
	graphQL *schema.Schema
	library *library
	walker  *walk.Walker
	// paths are those of the JSON Schemas, sorted.
	paths []string
	nouns map[*walk.Type]string

	targets sync.Map // *bundle.Value, a $schemaRef -> *target
}

// New takes the member "schemas" of a bundle.json. A fault in one of them is no error
// here: Schemas reports it, and so does Datafile for a value that it leaves unchecked.
func New(jsonSchemas []byte, graphQL *schema.Schema) (*Validator, error) {
	files, err := Decode(jsonSchemas)
	if err != nil {
		return nil, err
	}
	v := &Validator{files: files, graphQL: graphQL}
	if v.walker, err = walk.New(files, graphQL); err != nil {
		return nil, err
	}
	if v.library, err = newLibrary(files); err != nil {
		return nil, err
	}
	v.paths = v.library.paths()
	v.nouns = nounsOf(v.walker.Types.All)
	return v, nil
}

// Decode reads the member "schemas" of a bundle.json.
func Decode(jsonSchemas []byte) (*bundle.Value, error) {
	files, err := bundle.Decode(jsonSchemas)
	if err != nil {
		return nil, fmt.Errorf("the bundle's schemas: %w", err)
	}
	if !files.Is(bundle.Object) {
		return nil, fmt.Errorf("the bundle's schemas are %s, not an object", files.Kind)
	}
	return files, nil
}

// Datafile implements check.Rules.
func (v *Validator) Datafile(f *bundle.File, others check.Others) check.Report {
	top := written(f)
	x := examination{
		Validator: v, others: others,
		items: map[*walk.Node][]*walk.Node{}, names: map[[2]string]*walk.Node{}, identities: map[string]identity{},
	}
	v.walker.Datafile(top, f.Schema, x.visit)
	x.report.Diagnostics = merge(v.checkDocument(plain(top)), x.report.Diagnostics)
	return x.report
}

// written is f.Value, but with the file's own "path", if it has one.
func written(f *bundle.File) *bundle.Value {
	top, _ := bundle.Decode(f.Raw) // The bundle has been parsed.
	return top
}

// merge prefers the walk's faults, which say more, to the schema's at the same place.
func merge(bySchema, byWalk []diagnostic.Diagnostic) []diagnostic.Diagnostic {
	if len(bySchema) == 0 || len(byWalk) == 0 {
		return append(bySchema, byWalk...)
	}
	taken := map[string]bool{}
	for _, d := range byWalk {
		taken[d.At.String()] = true
	}
	bySchema = slices.DeleteFunc(bySchema, func(d diagnostic.Diagnostic) bool {
		return taken[d.At.String()] && (d.Code == diagnostic.Schema || d.Code == diagnostic.WrongType)
	})
	return append(bySchema, byWalk...)
}

// Resource implements check.Rules. One that is not YAML passes, as most templates are not.
func (v *Validator) Resource(f *bundle.File) []diagnostic.Diagnostic {
	if f.Schema == "" {
		return nil
	}
	text, err := py.DecodeFile([]byte(f.Value().Get("content").Text))
	if err != nil {
		return nil
	}
	content, err := py.ParseDatafile(text)
	if err != nil {
		return nil
	}
	return v.checkDocument(plainYAML(content))
}

// checkDocument validates a document against the schema that it names.
func (v *Validator) checkDocument(document any) []diagnostic.Diagnostic {
	named, at, found := locate(document, []string{"$schema"})
	if !found {
		return []diagnostic.Diagnostic{missingField(nil, "$schema", "").Diagnostic}
	}
	name, isText := named.(string)
	if !isText {
		return []diagnostic.Diagnostic{wrongType(at, named, []string{"string"}).Diagnostic}
	}
	s, err := v.library.find(name)
	switch {
	case errors.Is(err, errNoSuchSchema):
		return []diagnostic.Diagnostic{v.unknownSchema(at, name)}
	case err != nil:
		firstLine, _, _ := strings.Cut(err.Error(), "\n")
		problem := "cannot be checked: " + bounded(firstLine)
		return []diagnostic.Diagnostic{faultAt(at, diagnostic.Schema, name, problem)}
	}
	return v.library.validate(s, document)
}

func (v *Validator) unknownSchema(at diagnostic.Path, name string) diagnostic.Diagnostic {
	hint := words.DidYouMean(name, v.paths)
	if strings.Contains(name, "://") {
		hint = "; schemas are not fetched"
	}
	d := faultAt(nil, diagnostic.UnknownSchema, name, "unknown $schema "+words.Quote(name)+hint)
	d.At, d.Meant = at, nearest(name, v.paths)
	return d
}
