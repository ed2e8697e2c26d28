package bundler

import (
	"slices"
	"strconv"
	"strings"

	"qfleet/internal/bundle"
	"qfleet/internal/compat/py"
	"qfleet/internal/core/diagnostic"
)

// backref is a place that names a resource.
type backref struct {
	file *bundle.File
	at   diagnostic.Path
}

// backrefList takes the backrefs of one resource, those of each file together.
func backrefList(b *bundle.Bundle, backrefs []backref) *bundle.Value {
	slices.SortStableFunc(backrefs, func(x, y backref) int { return compareAsWalked(x.file.Path, y.file.Path) })
	list := &bundle.Value{Kind: bundle.List}
	for len(backrefs) > 0 {
		f, n := backrefs[0].file, 1
		for n < len(backrefs) && backrefs[n].file == f {
			n++
		}
		sortAsWritten(backrefs[:n], b.Text(f.Path))
		for _, ref := range backrefs[:n] {
			item := textMapping("datafileSchema", f.Schema, "jsonpath", jsonPath(ref.at), "path", f.Path)
			list.Members = append(list.Members, bundle.Member{Value: item})
		}
		backrefs = backrefs[n:]
	}
	return list
}

// compareAsWalked puts the files of a directory after those of its subdirectories, as
// qontract-bundler does. For the rest that goes by the file system's order, and we by name.
func compareAsWalked(x, y string) int {
	for {
		xName, xRest, xIsDir := strings.Cut(x, "/")
		yName, yRest, yIsDir := strings.Cut(y, "/")
		switch {
		case xIsDir && !yIsDir:
			return -1
		case yIsDir && !xIsDir:
			return 1
		case xName != yName || !xIsDir:
			return strings.Compare(xName, yName)
		}
		x, y = xRest, yRest
	}
}

// sortAsWritten orders one file's backrefs by the order of its keys, which only its text still has.
func sortAsWritten(backrefs []backref, text []byte) {
	if text == nil || !partAtKeys(backrefs) {
		return
	}
	text, err := py.DecodeFile(text)
	if err != nil {
		return
	}
	content, err := py.ParseJSON(text)
	if err != nil {
		content, _ = py.ParseDatafile(text) // It has been read before.
	}
	slices.SortStableFunc(backrefs, func(x, y backref) int { return slices.Compare(positions(content, x.at), positions(content, y.at)) })
}

// partAtKeys reports whether two paths, of some that are sorted, first differ in a key and not in an index.
func partAtKeys(backrefs []backref) bool {
	for i := 1; i < len(backrefs); i++ {
		x, y := backrefs[i-1].at, backrefs[i].at
		for len(x) > 0 && len(y) > 0 && x[0] == y[0] {
			x, y = x[1:], y[1:]
		}
		if len(x) > 0 && !x[0].InList {
			return true
		}
	}
	return false
}

// positions returns, for each step of a path, how many members are written before it.
func positions(content any, at diagnostic.Path) []int {
	var found []int
	for _, step := range at {
		position := step.Index
		switch container := content.(type) {
		case []any:
			if step.Index < len(container) {
				content = container[step.Index]
			}
		case *py.Dict:
			for key, value := range container.All() {
				if content = value; key == step.Key {
					break
				}
				position++
			}
		}
		found = append(found, position)
	}
	return found
}

// jsonPath is "openshiftResources.[0].path".
func jsonPath(at diagnostic.Path) string {
	steps := make([]string, len(at))
	for i, step := range at {
		steps[i] = step.Key
		if step.InList {
			steps[i] = "[" + strconv.Itoa(step.Index) + "]"
		}
	}
	return strings.Join(steps, ".")
}
