package merge

import (
	"encoding/json"
	"slices"
	"strings"
)

// listKeys are the fields that tell a list's items apart. A set of scalars has none.
type listKeys []string

// of spells an item's key.
func (k listKeys) of(item any) string {
	fields, isMapping := item.(map[string]any)
	if !isMapping {
		return spell(item)
	}
	values := make([]string, len(k))
	for i, key := range k {
		values[i] = spell(fields[key])
	}
	return strings.Join(values, ",")
}

// index gives the positions of the items with each key.
func (k listKeys) index(items []any) map[string][]int {
	positions := map[string][]int{}
	for i, item := range items {
		key := k.of(item)
		positions[key] = append(positions[key], i)
	}
	return positions
}

func spell(value any) string {
	if isScalar(value) {
		value = scalarID(value)
	}
	text, _ := json.Marshal(value) // It came from JSON.
	return string(text)
}

// pairing says which items of a keyed list are the same in the live object and in the manifests.
type pairing struct {
	keys listKeys
	live []any
	// liveOf is by declared item and wantOf by live item, with -1 for none.
	liveOf, wantOf []int
	// previousOf has, by live item, what the previous manifest declared.
	previousOf []any
	// lost has, by their position, the items of the previous manifest that the live list lacks.
	lost map[int]any
	// takenKeys has those of the declared items. takenNames has those of the lost items,
	// and of the declared ports: a port's name is unique, but a volume may be mounted twice.
	takenKeys, takenNames map[string]bool
}

func pair(p place, keys listKeys, live, want, previous []any) *pairing {
	pairs := &pairing{
		keys: keys, live: live, liveOf: match(p, keys, live, want),
		wantOf: slices.Repeat([]int{-1}, len(live)), previousOf: make([]any, len(live)),
		lost: map[int]any{}, takenKeys: map[string]bool{}, takenNames: map[string]bool{},
	}
	for i, at := range pairs.liveOf {
		if p.key == "ports" {
			pairs.takenNames[nameOf(want[i])] = true
		}
		if at >= 0 {
			pairs.wantOf[at] = i
			pairs.takenKeys[keys.of(live[at])] = true
		}
	}
	for i, at := range match(p, keys, live, previous) {
		if at >= 0 {
			pairs.previousOf[at] = previous[i]
			continue
		}
		pairs.lost[i] = previous[i]
		pairs.takenNames[nameOf(previous[i])] = true
	}
	return pairs
}

// match gives each declared item's position in live, or -1. Items with one key go by their order.
func match(p place, keys listKeys, live, declared []any) []int {
	positions := slices.Repeat([]int{-1}, len(declared))
	used := make([]bool, len(live))
	indexes := map[string]map[string][]int{}
	// An item that leaves part of its key to a default must not take the place of one that spells it out.
	for _, whole := range []bool{true, false} {
		for i, item := range declared {
			given := givenKeys(keys, item)
			if (len(given) == len(keys)) != whole {
				continue
			}
			by := strings.Join(given, ",")
			if indexes[by] == nil {
				indexes[by] = given.index(live)
			}
			key := given.of(item)
			candidates := indexes[by][key]
			for len(candidates) > 0 && used[candidates[0]] {
				candidates = candidates[1:]
			}
			indexes[by][key] = candidates
			found := slices.IndexFunc(candidates, func(at int) bool { return !used[at] && hasDefaultKeys(p, keys, given, live[at]) })
			if found >= 0 {
				positions[i] = candidates[found]
				used[positions[i]] = true
			}
		}
	}
	return positions
}

func givenKeys(keys listKeys, item any) listKeys {
	fields, _ := item.(map[string]any)
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return isEmpty(fields[key]) })
}

// hasDefaultKeys reports whether the parts of a live item's key that were not given may be defaults.
func hasDefaultKeys(list place, keys, given listKeys, item any) bool {
	fields, _ := item.(map[string]any)
	return !slices.ContainsFunc(keys, func(key string) bool {
		if slices.Contains(given, key) || fields[key] == nil || list.storage != typed {
			return false
		}
		return list.item(0, item).member(key, fields).defaulting(fields[key]) == notDefault
	})
}

// inOrder reports whether the declared items that the live list has stand in the declared order.
func (p *pairing) inOrder() bool {
	return slices.IsSorted(slices.DeleteFunc(slices.Clone(p.liveOf), func(at int) bool { return at < 0 }))
}

// standsIn reports whether a live item that is not declared takes a declared one's place: it
// repeats its key or its name, or is what an edit of its key has made of it.
func (p *pairing) standsIn(i int, byHand bool) bool {
	item := p.live[i]
	name := nameOf(item)
	switch {
	case len(p.keys) == 0:
		return false
	case p.takenKeys[p.keys.of(item)]:
		return true
	case name != "" && !slices.Contains(p.keys, "name"):
		return p.takenNames[name]
	}
	return p.resembles(item, p.lost[i], byHand)
}

// resembles reports whether an item has most of what the lost one had beside its key. If
// that is nothing, only a person is taken to have edited it.
func (p *pairing) resembles(item, lost any, byHand bool) bool {
	fields, _ := item.(map[string]any)
	was, ok := lost.(map[string]any)
	if !ok {
		return false
	}
	same, all := 0, 0
	for key, value := range was {
		if slices.Contains(p.keys, key) {
			continue
		}
		all++
		if contains(fields[key], value) {
			same++
		}
	}
	return 2*same > all || all == 0 && (byHand || nameOf(item) == "")
}

// contains reports whether live has all that is declared, whatever the server has added.
func contains(live, declared any) bool {
	switch declared := declared.(type) {
	case map[string]any:
		fields, ok := live.(map[string]any)
		for key, value := range declared {
			ok = ok && contains(fields[key], value)
		}
		return ok
	case []any:
		items, _ := live.([]any)
		return slices.EqualFunc(items, declared, contains)
	}
	return isScalar(live) && scalarID(live) == scalarID(declared)
}

func nameOf(item any) string {
	fields, _ := item.(map[string]any)
	name, _ := fields["name"].(string)
	return name
}
