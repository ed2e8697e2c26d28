package diagnostic

import (
	"slices"
	"strconv"
	"strings"
)

// Path leads into a file, by keys and list indexes.
type Path []Step

// Step is a key of a mapping or, if InList, an index of a list.
type Step struct {
	Key    string
	Index  int
	InList bool
}

// Key returns the path of a member of the mapping at p.
func (p Path) Key(key string) Path { return append(slices.Clip(p), Step{Key: key}) }

// Index returns the path of an item of the list at p.
func (p Path) Index(i int) Path { return append(slices.Clip(p), Step{Index: i, InList: true}) }

// String is "openshiftResources[2].path". It has only the start of a very long key.
func (p Path) String() string {
	var text strings.Builder
	for i, step := range p {
		switch {
		case step.InList:
			text.WriteString("[" + strconv.Itoa(step.Index) + "]")
		case i > 0:
			text.WriteString("." + shortKey(step.Key))
		default:
			text.WriteString(shortKey(step.Key))
		}
	}
	return text.String()
}

func shortKey(key string) string {
	const longest = 400
	if len(key) <= longest {
		return key
	}
	return strings.ToValidUTF8(key[:longest], "") + "..."
}
