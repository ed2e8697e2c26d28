// Package validate finds every fault of a repository that can be found without
// secrets, clusters or the network, and writes them out for people and for CI.
package validate

import (
	"context"
	"errors"
	"maps"
	"slices"

	"qfleet/integrations"
	"qfleet/internal/base/panics"
	"qfleet/internal/bundle/compile"
	"qfleet/internal/bundle/source"
	"qfleet/internal/core/diagnostic"
	"qfleet/internal/core/spec"
)

// ErrServer is the error for a snapshot that has no files.
var ErrServer = errors.New("a qontract-server has no files to validate; give a checkout or a bundle.json")

// Validate returns each fault once, in order of file and line. The list has the halves of
// the integrations that read bundles, and all has the integrations themselves.
func Validate(ctx context.Context, snapshot *source.Snapshot, list []compile.Integration, all integrations.List) ([]diagnostic.Diagnostic, error) {
	if snapshot.Bundle() == nil {
		return nil, ErrServer
	}
	checked, err := source.NewChecker(source.Everything).Check(snapshot)
	if err != nil {
		return nil, err
	}
	f := newFiles(snapshot.Bundle(), checked)
	compiled, err := compile.Unchecked(ctx, snapshot, list)
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case panics.Is(err):
		return nil, err
	case err != nil:
		return merged(checked, f.refusal(err)), nil
	}
	steps := Steps{Snapshot: snapshot, Result: compiled, Integrations: all}
	specs := slices.SortedFunc(maps.Values(compiled.Specs), func(a, b *spec.Spec) int { return a.Target.Compare(b.Target) })
	rendered, err := steps.inspect(ctx, f, specs)
	if err != nil {
		return nil, err
	}
	return merged(checked, f.problems(compiled.Problems), f.unapplied(), rendered), nil
}

// merged sorts diagnostics, and drops those that say the same of the same place.
func merged(lists ...[]diagnostic.Diagnostic) []diagnostic.Diagnostic {
	all, seen := []diagnostic.Diagnostic{}, map[string]bool{}
	for _, d := range slices.Concat(lists...) {
		if !seen[d.String()] {
			seen[d.String()] = true
			all = append(all, d)
		}
	}
	diagnostic.Sort(all)
	return all
}
