package compile

import (
	"bytes"
	"maps"
	"slices"

	"qfleet/internal/core/spec"
)

// targetsOfMembers returns, for each user or bot with a dangling role, where it has had access.
// A server keeps no last good version, so that is read from the last specs. Without any, it is unknown.
func (p *pass) targetsOfMembers(integrations []Integration, previous map[spec.Target]*spec.Spec) map[string][]spec.Target {
	targets := map[string][]spec.Target{}
	byName := map[string][]string{}
	for path, ref := range p.dangling {
		if len(ref.names) == 0 || len(previous) == 0 {
			continue
		}
		targets[path] = []spec.Target{}
		for _, name := range ref.names {
			byName[name] = append(byName[name], path)
		}
	}
	if len(targets) == 0 {
		return nil
	}
	delete(byName, "")
	readsRoles := map[string]bool{}
	for _, integration := range integrations {
		readsRoles[integration.Name] = integration.readsRoot(Roles)
	}
	for _, target := range slices.SortedFunc(maps.Keys(previous), spec.Target.Compare) {
		var members []string
		for _, part := range previous[target].Parts {
			if readsRoles[part.Integration] {
				members = append(members, membersOf(part, byName)...)
			}
		}
		slices.Sort(members)
		for _, path := range slices.Compact(members) {
			if targets[path] != nil {
				targets[path] = append(targets[path], target)
			}
		}
	}
	return targets
}

// membersOf returns the files of the names that a part has, and those that it doubts, as it has lost their names.
func membersOf(part spec.Part, byName map[string][]string) []string {
	paths := slices.Clone(part.Doubts)
	for _, fragment := range part.Pieces {
		for text := range bytes.SplitSeq(fragment.Data, []byte(`"`)) {
			paths = append(paths, byName[string(text)]...)
		}
	}
	return paths
}
