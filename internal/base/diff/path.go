package diff

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Path leads to a field.
type Path []Step

// Step is a key of a mapping, or an item of a list.
type Step struct {
	// Key is the key, or the item's name. An item without a name goes by Index.
	Key   string
	Item  bool
	Index int
}

func (p Path) with(step Step) Path { return append(slices.Clip(p), step) }

// In returns what the step leads to from parent, or nil.
func (s Step) In(parent any) any {
	list, _ := parent.([]any)
	switch {
	case !s.Item:
		fields, _ := parent.(map[string]any)
		return fields[s.Key]
	case s.Key != "":
		if i := slices.IndexFunc(list, func(item any) bool { return nameOf(item) == s.Key }); i >= 0 {
			return list[i]
		}
	case s.Index < len(list):
		return list[s.Index]
	}
	return nil
}

var plainKey = regexp.MustCompile(`^[\w-]+$`)

// String gives spec.containers[name=main].ports[0], or data["app.conf"].
func (p Path) String() string {
	var b strings.Builder
	for _, step := range p {
		switch {
		case step.Item && step.Key != "":
			fmt.Fprintf(&b, "[name=%s]", step.Key)
		case step.Item:
			fmt.Fprintf(&b, "[%d]", step.Index)
		case plainKey.MatchString(step.Key):
			b.WriteString("." + step.Key)
		default:
			fmt.Fprintf(&b, "[%q]", step.Key)
		}
	}
	return strings.TrimPrefix(b.String(), ".")
}
