package merge

import (
	"strconv"
	"strings"

	"qfleet/internal/diff"
)

// GiveWay takes out of the result what others have added closest to the fields that the
// server has refused, such as a second handler in a probe. It returns what it took.
func (r *Result) GiveWay(refused []string) (taken Differences) {
	closeness := func(d Difference) (most int) {
		if d.Cause != Addition && d.Cause != Leftover || d.block == 0 {
			return 0
		}
		for _, field := range refused {
			most = max(most, sharedSteps(d.Path, field))
		}
		return most
	}
	closest := 0
	for _, d := range r.Differences {
		closest = max(closest, closeness(d))
	}
	if closest == 0 {
		return nil
	}
	taken = r.Differences.Where(func(d Difference) bool { return closeness(d) == closest })
	// Items keep their places until all is taken, and the result is made anew from the first.
	if r.marked == nil {
		r.marked = Respelled(map[string]any(r.Object))
	}
	for _, d := range taken {
		blank(r.marked, d.Path[:d.block])
	}
	r.Differences = r.Differences.Where(func(d Difference) bool { return closeness(d) != closest })
	r.Object, _ = withoutBlanks(r.marked).(map[string]any)
	return taken
}

// sharedSteps compares a path with one as the server spells it: spec.ports[1].name.
func sharedSteps(path diff.Path, field string) int {
	parts := strings.FieldsFunc(field, func(r rune) bool { return strings.ContainsRune(".[]", r) })
	for i, step := range path {
		spelled := step.Key
		if step.Item {
			spelled = strconv.Itoa(step.Index)
		}
		if i == len(parts) || parts[i] != spelled {
			return i
		}
	}
	return len(path)
}

// blanked stands where a value has been taken out.
type blanked struct{}

func blank(value any, path diff.Path) {
	step, last := path[0], len(path) == 1
	switch parent := value.(type) {
	case map[string]any:
		if last {
			parent[step.Key] = blanked{}
		} else {
			blank(parent[step.Key], path[1:])
		}
	case []any:
		if last {
			parent[step.Index] = blanked{}
		} else {
			blank(parent[step.Index], path[1:])
		}
	}
}

func withoutBlanks(value any) any {
	switch value := value.(type) {
	case map[string]any:
		clone := make(map[string]any, len(value))
		for key, field := range value {
			if _, gone := field.(blanked); !gone {
				clone[key] = withoutBlanks(field)
			}
		}
		return clone
	case []any:
		clone := []any{}
		for _, item := range value {
			if _, gone := item.(blanked); !gone {
				clone = append(clone, withoutBlanks(item))
			}
		}
		return clone
	}
	return value
}
