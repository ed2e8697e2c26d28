package validator

import (
	"fmt"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"qfleet/internal/base/words"
	"qfleet/internal/bundle"
	"qfleet/internal/bundle/check"
	"qfleet/internal/bundle/walk"
	"qfleet/internal/core/diagnostic"
)

// examination is the walk through one datafile, for the checks that involve other files.
type examination struct {
	*Validator
	others check.Others
	report check.Report
	// items has those of each list that is being walked, as far as they can be repeated.
	items map[*walk.Node][]*walk.Node
	// names has where each unique name is first written.
	names map[[2]string]*walk.Node
	// identities has those of other datafiles, by path.
	identities map[string]identity
}

func (x *examination) visit(n *walk.Node) {
	switch n.Value.Kind {
	case bundle.List:
		x.checkRepeats(n)
	case bundle.Object:
		x.noteItem(n)
	default:
		x.noteName(n)
		if n.Schema.NamesResource() {
			x.checkResource(n)
		}
		if n.Step.Key == "$ref" {
			x.checkRef(n)
		}
	}
}

func (x *examination) fail(n *walk.Node, code diagnostic.Code, subject, problem string) {
	at := n.Path()
	d := faultAt(at, code, subject, problem)
	if n.Step.Key == "$ref" {
		d.Message = prefix(at[:len(at)-1]) + problem
	}
	x.report.Diagnostics = append(x.report.Diagnostics, d)
}

func (x *examination) checkResource(n *walk.Node) {
	if path := n.Value.Text; n.Value.Kind == bundle.String && !x.others.HasResource(path) {
		x.fail(n, diagnostic.MissingResource, path, words.Quote(path)+" does not exist below resources/")
	}
}

func (x *examination) checkRef(n *walk.Node) {
	path := n.Value.Text
	if n.Value.Kind != bundle.String {
		x.fail(n, diagnostic.WrongType, "", "$ref must be the path of a datafile, but is "+typeOf(plain(n.Value)))
		return
	}
	actual, found := x.others.SchemaOf(path)
	if !found {
		x.fail(n, diagnostic.DanglingRef, path, "$ref "+words.Quote(path)+" does not exist below data/")
		return
	}
	if n.Schema == nil || n.Schema.Target == nil || actual == "" {
		return
	}
	if problem := x.misfit(n.Schema.Target, path, actual); problem != "" {
		x.fail(n, diagnostic.WrongRef, path, "$ref "+words.Quote(path)+" "+problem)
	}
}

// misfit says how the datafile at path fails a $schemaRef, or returns "".
func (x *examination) misfit(schemaRef *bundle.Value, path, actual string) string {
	if schemaRef.Kind == bundle.String && schemaRef.Text != "" && schemaRef.Text != actual {
		return otherSchema(actual, []string{schemaRef.Text})
	}
	if schemaRef.Kind != bundle.Object {
		return ""
	}
	t := x.targetOf(schemaRef)
	if t.err != nil {
		return "cannot be checked: its $schemaRef is not a valid schema"
	}
	var document any = map[string]any{"$schema": actual}
	if t.needsContent {
		content := x.content(path)
		if content == nil {
			return ""
		}
		document = plain(content)
	}
	faults := t.library.validate(t.schema, document)
	switch {
	case len(faults) == 0:
		return ""
	case faults[0].Code == diagnostic.UnknownValue && faults[0].At.String() == "$schema":
		if wanted := valuesOf(t.schema.Properties["$schema"]); wanted != nil {
			return otherSchema(actual, wanted)
		}
	}
	return "is not a file that may be named here: " + faults[0].Message
}

func otherSchema(actual string, wanted []string) string {
	return fmt.Sprintf("has the $schema %s, but must have %s", words.Quote(actual), bounded(strings.Join(wanted, " or ")))
}

// content returns another datafile as it is written, or nil.
func (x *examination) content(path string) *bundle.Value {
	f := x.others.Datafile(path)
	if f == nil {
		return nil
	}
	return written(f)
}

// target is a $schemaRef that is itself a schema.
type target struct {
	library *library
	schema  *jsonschema.Schema
	err     error
	// needsContent is false if only a file's $schema matters. The referring file then need
	// not be examined again whenever that file changes.
	needsContent bool
}

func (v *Validator) targetOf(schemaRef *bundle.Value) *target {
	if known, ok := v.targets.Load(schemaRef); ok {
		return known.(*target)
	}
	t := &target{needsContent: !concernsOnlySchemaKey(schemaRef)}
	t.library, t.schema, t.err = newInline(schemaRef)
	v.targets.Store(schemaRef, t)
	return t
}

func concernsOnlySchemaKey(s *bundle.Value) bool {
	for _, m := range s.Members {
		isOfSchemaKey := m.Key == "properties" && len(m.Value.Members) == 1 && m.Value.Get("$schema") != nil
		if m.Key != "type" && m.Key != "description" && !isOfSchemaKey {
			return false
		}
	}
	return true
}
