package merge

import "reflect"

// Patch is the JSON merge patch from one object to another. It sends a list whole, so
// the server has no items to pair. The library's own rounds large numbers.
func Patch(from, to map[string]any) map[string]any {
	patch := map[string]any{}
	for key, old := range from {
		if old != nil && to[key] == nil {
			patch[key] = nil
		}
	}
	for key, value := range to {
		wanted, wantsMap := value.(map[string]any)
		current, hasMap := from[key].(map[string]any)
		if wantsMap && hasMap {
			if inner := Patch(current, wanted); len(inner) > 0 {
				patch[key] = inner
			}
		} else if !reflect.DeepEqual(value, from[key]) {
			patch[key] = value
		}
	}
	return patch
}
