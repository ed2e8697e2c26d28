package lint

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"qfleet/internal/base/words"
	"qfleet/internal/compat/jinja"
	"qfleet/internal/compat/py"
	"qfleet/internal/core/diagnostic"
	"qfleet/internal/kube/manifest"
)

// Manifest is what can be told of a manifest's text.
type Manifest struct {
	// Group and Kind are empty if the kind is at fault or unknown. So are Name and Namespace if they are.
	Group, Kind, Name, Namespace string
	// These are lines of the text.
	KindLine, NameLine, NamespaceLine int
	// Guessed is that of the Options.
	Guessed bool
	// Faults have their lines, but no file.
	Faults []diagnostic.Diagnostic
}

// Options say how to read a text.
type Options struct {
	// Guessed says that the real text may have other lines.
	Guessed bool
	// More, if set, checks a body that has neither faults nor placeholders.
	More func(*py.Dict) error
}

// A placeholder on a line of its own may stand for any number of lines.
var unknownLine = regexp.MustCompile(`(?m)^(?:[ \t]*` + jinja.Placeholder + `)+[ \t]*$`)

// Text checks a resource, or a rendered template.
func Text(text string, o Options) *Manifest {
	r := reading{Manifest: &Manifest{Guessed: o.Guessed}, more: o.More, text: text, placeholders: isUnknown(text)}
	if r.placeholders {
		r.text = unknownLine.ReplaceAllString(text, "")
		r.partial = r.text != text
	}
	document, outline, repeats, err := py.OutlineManifest([]byte(r.text))
	var body *py.Dict
	if err == nil {
		body, err = manifest.BodyOf(document)
	}
	if err != nil {
		r.unparsed(err)
		return r.Manifest
	}
	defer outline.Release()
	r.outline = outline
	r.add(Body(body)...)
	r.identify(body)
	if !r.Guessed {
		r.repeated(repeats)
	}
	if len(r.Faults) == 0 && !r.placeholders {
		r.finish(body)
	}
	return r.Manifest
}

type reading struct {
	*Manifest
	more    func(*py.Dict) error
	text    string
	outline *py.Outline
	// partial says that lines have been left out, as they were unknown.
	placeholders, partial bool
}

// add gives faults their lines. Where the text is in doubt, only a misspelling is certain.
func (r *reading) add(faults ...diagnostic.Diagnostic) {
	for _, fault := range faults {
		fault.Line, fault.Column = r.locate(fault.At)
		if (r.Guessed || r.partial) && fault.Meant == nil {
			fault = Doubt(fault)
		}
		r.Faults = append(r.Faults, fault)
	}
}

// Doubt makes a warning of a fault that a placeholder may have caused.
func Doubt(fault diagnostic.Diagnostic) diagnostic.Diagnostic {
	if fault.IsError() {
		fault.Severity = diagnostic.Warning
		fault.Message += " (with placeholders for secrets and lookups, which may be the cause)"
	}
	return fault
}

func (r *reading) fail(at diagnostic.Path, message string) {
	message = strings.ReplaceAll(message, jinja.Placeholder, "…")
	r.add(diagnostic.Diagnostic{Severity: diagnostic.Error, Code: diagnostic.Manifest, At: at, Message: message})
}

func (r *reading) unparsed(err error) {
	fault := diagnostic.Diagnostic{Line: 1, Severity: diagnostic.Error, Code: diagnostic.Manifest, Message: err.Error()}
	syntax, isSyntax := errors.AsType[*py.SyntaxError](err)
	if isSyntax {
		fault.Line, fault.Column, fault.Message = syntax.Line, syntax.Column, syntax.Problem
	} else if r.partial {
		return // All of it is unknown.
	}
	// A parser often notices a fault one line late.
	lines := strings.Split(r.text, "\n")
	last := min(fault.Line, len(lines))
	if r.Guessed || r.partial || isUnknown(strings.Join(lines[max(last-2, 0):last], "")) {
		fault = Doubt(fault)
	}
	r.Faults = append(r.Faults, fault)
}

// identify fills in what is certain of the object's kind and name.
func (r *reading) identify(body *py.Dict) {
	var top diagnostic.Path
	namePath := top.Key("metadata").Key("name")
	r.KindLine, _ = r.locate(top.Key("kind"))
	r.NameLine, _ = r.locate(namePath)

	object := &manifest.Object{Body: body}
	for _, key := range []string{"apiVersion", "kind"} {
		if text, _ := py.At(body, key).(string); text == "" && !r.partial && !r.hasFaultAt(key) {
			r.fail(top.Key(key), key+" is missing"+misspelt(body, key))
		}
	}
	if object.APIVersion() == "" || object.Kind() == "" || isUnknown(object.APIVersion()+object.Kind()) {
		return
	}
	if !r.hasFaultAt("kind") && !r.hasFaultAt("apiVersion") {
		r.Group, r.Kind = object.Group(), object.Kind()
	}
	r.Namespace, _ = py.At(body, "metadata", "namespace").(string)
	if isUnknown(r.Namespace) {
		r.Namespace = ""
	} else if r.Namespace != "" {
		r.NamespaceLine, _ = r.locate(top.Key("metadata").Key("namespace"))
	}
	mayBeNamed := r.partial || isUnknown(py.At(body, "metadata")) || r.hasFaultAt("metadata")
	if object.Name() == "" && mayBeNamed || isUnknown(object.Name()) {
		return
	}
	if err := object.CheckName(); err != nil {
		r.fail(namePath, err.Error())
		return
	}
	r.Name = object.Name()
	r.containerNames(body)
}

func (r *reading) containerNames(body *py.Dict) {
	for i, container := range py.ListAt(body, "spec", "template", "spec", "containers") {
		at := diagnostic.Path{}.Key("spec").Key("template").Key("spec").Key("containers").Index(i).Key("name")
		if name, isKnown := known(py.At(container, "name")); isKnown {
			if err := manifest.CheckContainerName(name); err != nil {
				r.fail(at, err.Error())
			}
		}
	}
}

// hasFaultAt reports whether there is an error at or below a top-level key, or in its spelling.
func (r *reading) hasFaultAt(key string) bool {
	return slices.ContainsFunc(r.Faults, func(fault diagnostic.Diagnostic) bool {
		isMeant := len(fault.At) == 1 && slices.Contains(fault.Meant, key)
		return fault.IsError() && len(fault.At) > 0 && (fault.At[0].Key == key || isMeant)
	})
}

func misspelt(body *py.Dict, key string) string {
	var keys []string
	for own := range body.All() {
		keys = append(keys, py.Str(own))
	}
	if near := words.Nearest(key, keys); near != "" && near != key {
		return `; is "` + near + `" meant to be it?`
	}
	return ""
}

// finish makes the checks that a worker makes before it sends an object.
func (r *reading) finish(body *py.Dict) {
	object, err := manifest.New(body, "")
	// What fits its Go type can be hashed, which takes as long as all the rest.
	if err == nil && goType(object.APIVersion(), object.Kind()) == nil {
		err = object.Check()
	}
	if err == nil && r.more != nil {
		err = r.more(body)
	}
	if err != nil {
		r.fail(nil, err.Error())
	}
}
