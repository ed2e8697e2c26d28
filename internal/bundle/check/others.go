package check

import (
	"unique"

	"qfleet/internal/bundle"
)

// question is one call of Others.
type question struct {
	about subject
	// path is interned: thousands of files ask about one cluster, each with a piece of its own text.
	path unique.Handle[string]
}

type subject uint8

const (
	aboutSchema subject = iota
	aboutContent
	aboutResource
)

// changedAnswers returns the questions that a change of one file answers differently.
func changedAnswers(id fileID, before, after *bundle.File) []question {
	path := unique.Make(id.path)
	cameOrWent := before == nil || after == nil
	switch {
	case id.dir == bundle.ResourcesDir && cameOrWent:
		return []question{{aboutResource, path}}
	case id.dir == bundle.ResourcesDir:
		return nil
	case cameOrWent || before.Schema != after.Schema:
		return []question{{aboutContent, path}, {aboutSchema, path}}
	}
	return []question{{aboutContent, path}}
}

// recorder is an Others that notes what it is asked.
type recorder struct {
	bundle *bundle.Bundle
	asked  []question
}

func (r *recorder) note(about subject, path string) {
	r.asked = append(r.asked, question{about, unique.Make(path)})
}

func (r *recorder) SchemaOf(path string) (string, bool) {
	r.note(aboutSchema, path)
	if f := r.bundle.Datafiles.Get(path); f != nil {
		return f.Schema, true
	}
	return "", false
}

func (r *recorder) Datafile(path string) *bundle.File {
	r.note(aboutContent, path)
	return r.bundle.Datafiles.Get(path)
}

func (r *recorder) HasResource(path string) bool {
	r.note(aboutResource, path)
	return r.bundle.Resources.Get(path) != nil
}
