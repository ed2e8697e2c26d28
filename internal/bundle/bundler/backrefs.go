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
	file     *bundle.File
	at       diagnostic.Path
	resource string
}

// backrefList takes the backrefs of one resource, those of each file in order.
func backrefList(backrefs []backref) *bundle.Value {
	slices.SortStableFunc(backrefs, func(x, y backref) int { return compareAsWalked(x.file.Path, y.file.Path) })
	list := &bundle.Value{Kind: bundle.List}
	for _, ref := range backrefs {
		item := textMapping("datafileSchema", ref.file.Schema, "jsonpath", jsonPath(ref.at), "path", ref.file.Path)
		list.Members = append(list.Members, bundle.Member{Value: item})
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
	if text == nil || !namesOneTwice(backrefs) {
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

func namesOneTwice(backrefs []backref) bool {
	resources := map[string]bool{}
	for _, ref := range backrefs {
		resources[ref.resource] = true
	}
	return len(resources) < len(backrefs)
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
