package validate

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"qfleet/internal/bundle"
	"qfleet/internal/core/diagnostic"
	"qfleet/internal/core/spec"
)

// Compiling and rendering word their errors for a worker's log: "/a.yml: b[2].c: what".
// This file makes diagnostics of those.

// problems leaves out the files that the checker has found fault with, and those that only refer to one.
func (f *files) problems(problems []spec.Problem) (found []diagnostic.Diagnostic) {
	for _, problem := range problems {
		p, message := f.placeOf(problem.Error, problem.File)
		if f.errors[datafileName(p.path)] == nil && !f.mistaken[p.path] && !f.refersToFaulty(p) {
			found = append(found, f.refusedAt(p, message))
		}
	}
	return found
}

// refused has a diagnostic for each line of a step's error.
func (f *files) refused(text, datafile string) (found []diagnostic.Diagnostic) {
	for line := range strings.SplitSeq(text, "\n") {
		p, message := f.placeOf(line, datafile)
		if !f.explained(p) && !f.refersToFaulty(p) && !f.namesFaulty(p, message) {
			found = append(found, f.refusedAt(p, message))
		}
	}
	return found
}

const settingsSchema = "/app-interface/app-interface-settings-1.yml"

// refusal is for an error that keeps a whole bundle from being compiled.
func (f *files) refusal(err error) []diagnostic.Diagnostic {
	message := err.Error()
	if start := strings.Index(message, ": /"); start >= 0 {
		if path, _, found := f.cutDatafile(message[start+len(": "):]); found {
			return f.problems([]spec.Problem{{File: path, Error: message[start+len(": "):]}})
		}
	}
	settings := f.bundle.Datafiles.OfSchema(settingsSchema)
	if len(settings) > 0 {
		return f.refused(message, settings[len(settings)-1].Path)
	}
	if f.mayHideSettings() {
		return nil
	}
	d := diagnostic.Diagnostic{File: bundle.DataDir, Line: 1, Severity: diagnostic.Error, Code: diagnostic.Refused, Message: message}
	return []diagnostic.Diagnostic{bounded(d)}
}

// mayHideSettings reports whether an invalid file looks like the settings file.
func (f *files) mayHideSettings() bool {
	for name, errors := range f.errors {
		text := f.bundle.Text(strings.TrimPrefix(name, bundle.DataDir))
		meansSettings := func(d diagnostic.Diagnostic) bool { return slices.Contains(d.Meant, settingsSchema) }
		if strings.Contains(string(text), settingsSchema) || slices.ContainsFunc(errors, meansSettings) {
			return true
		}
	}
	return false
}

func (f *files) refusedAt(p place, message string) diagnostic.Diagnostic {
	return bounded(f.put(diagnostic.Diagnostic{Severity: diagnostic.Error, Code: diagnostic.Refused, Subject: message, Message: message}, p))
}

var (
	fieldPath = regexp.MustCompile(`^[$A-Za-z_][\w$]*(\.[\w$-]+|\[\d+\])*`)
	fieldStep = regexp.MustCompile(`[^.\[\]]+`)
)

// placeOf goes by the last of the datafiles that a message starts with, as the earlier
// ones only lead to it, and by the field that comes next.
func (f *files) placeOf(text, datafile string) (place, string) {
	p, message := place{path: datafile}, text
	for {
		path, rest, found := f.cutDatafile(message)
		if !found {
			break
		}
		p.path, message = path, rest
	}
	for _, step := range fieldStep.FindAllString(fieldPath.FindString(message), -1) {
		if index, err := strconv.Atoi(step); err == nil {
			p.at = p.at.Index(index)
		} else {
			p.at = p.at.Key(step)
		}
	}
	if len(p.at) > 0 && member(f.value(p.path), p.at[0].Key) == nil {
		p.at = nil // It is only a word.
	}
	return p, message
}

// refersToFaulty reports whether a place holds a $ref to a file that has an error.
func (f *files) refersToFaulty(p place) bool {
	v := f.value(p.path)
	for _, step := range p.at {
		switch {
		case !step.InList:
			v = member(v, step.Key)
		case v.Is(bundle.List) && step.Index < len(v.Members):
			v = v.Members[step.Index].Value
		}
		if target := textOf(v, "$ref"); f.errors[datafileName(target)] != nil {
			return true
		}
	}
	return false
}

// namesFaulty reports whether a message about no field in particular names a file that has an error.
func (f *files) namesFaulty(p place, message string) bool {
	isFaulty := func(word string) bool { return f.errors[datafileName(strings.TrimRight(word, ",:;"))] != nil }
	return len(p.at) == 0 && slices.ContainsFunc(strings.Fields(message), isFaulty)
}
