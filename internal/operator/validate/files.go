package validate

import (
	"slices"
	"strings"

	"qfleet/internal/bundle"
	"qfleet/internal/core/diagnostic"
	"qfleet/internal/core/inspection"
)

// files finds places in a bundle's datafiles, and knows what the checker has said of them.
type files struct {
	// bundle is nil for a qontract-server.
	bundle *bundle.Bundle
	// errors has the checker's, by file name.
	errors map[string][]diagnostic.Diagnostic
	// mistaken has the paths that a $ref to the wrong kind of file leads to.
	mistaken map[string]bool
	// last is the datafile whose lines were last looked for.
	last    string
	locator bundle.Locator
}

func newFiles(b *bundle.Bundle, checked []diagnostic.Diagnostic) *files {
	f := &files{bundle: b, errors: map[string][]diagnostic.Diagnostic{}, mistaken: map[string]bool{}}
	for _, d := range checked {
		if d.IsError() {
			f.errors[d.File] = append(f.errors[d.File], d)
		}
		if d.Code == diagnostic.WrongRef {
			f.mistaken[d.Subject] = true
		}
	}
	return f
}

// place is one in a datafile.
type place struct {
	path string
	at   diagnostic.Path
}

func datafileName(path string) string { return bundle.DataDir + path }

// value is nil if there is no such datafile.
func (f *files) value(path string) *bundle.Value {
	if f.bundle == nil || f.bundle.Datafiles.Get(path) == nil {
		return nil
	}
	return f.bundle.Datafiles.Get(path).Value()
}

// put moves a diagnostic to a place.
func (f *files) put(d diagnostic.Diagnostic, p place) diagnostic.Diagnostic {
	d.File, d.At, d.Line, d.Column = datafileName(p.path), p.at, 0, 0
	if f.bundle == nil {
		return d
	}
	if f.last != p.path {
		f.last, f.locator = p.path, bundle.NewLocator(p.path, f.bundle.Text(p.path))
	}
	d.Line, d.Column = f.locator.Locate(p.at)
	return d
}

// explained reports whether the checker has found an error in the same field as a place,
// or in a list in the same item. What else is wrong there is likely to follow from it.
func (f *files) explained(p place) bool {
	return slices.ContainsFunc(f.errors[datafileName(p.path)], func(d diagnostic.Diagnostic) bool {
		shared := min(len(d.At), len(p.at), 2)
		if shared == 2 && !p.at[1].InList {
			shared = 1
		}
		isMeant := len(p.at) > 0 && len(d.At) == 1 && slices.Contains(d.Meant, p.at[0].Key)
		return isMeant || slices.Equal(d.At[:shared], p.at[:shared])
	})
}

// entryOf finds an object's item in its namespace's file or in a shared one.
func (f *files) entryOf(o *inspection.Object) place {
	const list = "openshiftResources"
	paths := []string{o.Datafile}
	for _, shared := range itemsOf(f.value(o.Datafile), "sharedResources") {
		paths = append(paths, textOf(shared.Value, "$ref"))
	}
	earlier := o.Entry.Earlier
	for _, path := range paths {
		for i, item := range itemsOf(f.value(path), list) {
			if textOf(item.Value, "provider") != o.Entry.Provider || textOf(item.Value, "path") != o.Entry.Path {
				continue
			}
			if earlier == 0 {
				return place{path, diagnostic.Path{}.Key(list).Index(i)}
			}
			earlier--
		}
	}
	return place{o.Datafile, diagnostic.Path{}.Key(list)}
}

// resolve turns an integration's idea of a place into the datafile that has it.
func (f *files) resolve(o *inspection.Object, in *inspection.Place) place {
	if in.InEntry {
		entry := f.entryOf(o)
		return place{entry.path, slices.Concat(entry.at, in.At)}
	}
	p := place{o.Datafile, in.At}
	value := member(f.value(p.path), p.at[0].Key)
	if target := textOf(value, "$ref"); f.value(target) != nil {
		p, value = place{path: target}, f.value(target)
	}
	if in.Value == "" {
		return p
	}
	if at, found := search(value, in.Value, p.at); found {
		p.at = at
	}
	return p
}

// search returns the way to the first text below v that is equal to want.
func search(v *bundle.Value, want string, at diagnostic.Path) (diagnostic.Path, bool) {
	if v == nil || v.Is(bundle.String) {
		return at, v != nil && v.Text == want
	}
	for i, m := range v.Members {
		next := at.Key(m.Key)
		if v.Is(bundle.List) {
			next = at.Index(i)
		}
		if found, ok := search(m.Value, want, next); ok {
			return found, true
		}
	}
	return nil, false
}

func member(v *bundle.Value, key string) *bundle.Value {
	if v == nil {
		return nil
	}
	return v.Get(key)
}

func itemsOf(v *bundle.Value, key string) []bundle.Member {
	if list := member(v, key); list.Is(bundle.List) {
		return list.Members
	}
	return nil
}

func textOf(v *bundle.Value, key string) string {
	if text := member(v, key); text.Is(bundle.String) {
		return text.Text
	}
	return ""
}

// cutDatafile takes "/a.yml: " off the start of a message.
func (f *files) cutDatafile(message string) (path, rest string, found bool) {
	for end := 0; strings.HasPrefix(message, "/"); end += len(": ") {
		next := strings.Index(message[end:], ": ")
		if next < 0 {
			break
		}
		end += next
		if f.bundle == nil || f.bundle.Datafiles.Get(message[:end]) != nil {
			return message[:end], message[end+len(": "):], true
		}
	}
	return "", message, false
}
