package bundle

import (
	"qfleet/internal/compat/py"
	"qfleet/internal/core/diagnostic"
)

// Locator finds lines in the text of one file. It is not safe for concurrent use.
type Locator struct{ outline *py.Outline }

// NewLocator parses the text of the file at path, as it was saved.
func NewLocator(path string, text []byte) Locator {
	text, err := py.DecodeFile(text)
	if err != nil {
		return Locator{}
	}
	return Locator{syntaxOf(path).Outline(text)}
}

// Locate returns the position of the key or list item at a path, or else of the nearest one
// that holds it. It is zero if there is no text, or one that does not parse.
func (l Locator) Locate(at diagnostic.Path) (line, column int) {
	if l.outline == nil {
		return 0, 0
	}
	steps := make([]any, len(at))
	for i, step := range at {
		steps[i] = step.Key
		if step.InList {
			steps[i] = step.Index
		}
	}
	found := l.outline.Find(steps)
	return found.Line, found.Column
}

func pathOf(steps []any) diagnostic.Path {
	at := make(diagnostic.Path, len(steps))
	for i, step := range steps {
		at[i].Key, _ = step.(string)
		at[i].Index, at[i].InList = step.(int)
	}
	return at
}
