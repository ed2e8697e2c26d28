package compile

import (
	"bytes"
	"maps"
	"slices"

	"qfleet/internal/bundle"
	"qfleet/internal/bundle/lastgood"
	"qfleet/internal/core/spec"
)

// namesOfMember returns those that can be read of a suspect user or bot; nil for any other file.
func (p *pass) namesOfMember(s lastgood.Suspect) (names []string) {
	if p.snapshot.Bundle() == nil {
		return p.dangling[s.Path].names
	}
	f := p.snapshot.Bundle().Datafiles.Get(s.Path)
	if f == nil || f.Schema != userSchema && f.Schema != botSchema {
		return nil
	}
	for _, key := range []string{"org_username", "github_username", "openshift_serviceaccount"} {
		if name := f.Value().Get(key); name.Is(bundle.String) {
			names = append(names, name.Text)
		}
	}
	return names
}

// targetsOfMembers returns, for each suspect user or bot, where it has had access, as its file
// can keep no other. That is read from the last specs. Without any, it is unknown.
func (p *pass) targetsOfMembers(integrations []Integration, previous map[spec.Target]*spec.Spec) map[string][]spec.Target {
	targets := map[string][]spec.Target{}
	byName := map[string][]string{}
	var first []string
	for _, s := range p.files.Suspects() {
		names := p.namesOfMember(s)
		isSettled := s.Unproven && !p.upgrading
		if len(names) == 0 || len(previous) == 0 || isSettled {
			continue
		}
		targets[s.Path] = []spec.Target{}
		for _, name := range names {
			byName[name] = append(byName[name], s.Path)
		}
		if len(first) < mostDoubts {
			first = append(first, s.Path)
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
			if !readsRoles[part.Integration] {
				continue
			}
			members = append(members, membersOf(part, byName)...)
			if len(part.Doubts) >= mostDoubts {
				members = append(members, first...) // It had no room to name all.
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
