package producer

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"qfleet/internal/base/panics"
	"qfleet/internal/bundle/compile"
	"qfleet/internal/bundle/source"
	"qfleet/internal/core/budget"
	"qfleet/internal/core/spec"
)

// accept compiles a bundle, stores the specs that it changes, and queues their targets.
func (l *leader) accept(ctx context.Context, snapshot *source.Snapshot) error {
	start := time.Now()
	previous := l.bareSpecs()
	wanted, err := l.compiler.Compile(ctx, snapshot, previous)
	if err != nil {
		return inputError{fmt.Errorf("%s: %w", l.Source, err)}
	}

	l.loaded = false // A failure from here on leaves it unknown what was written.
	before := l.bundle
	if err := l.storeLastGood(ctx, wanted.Files); err != nil {
		return err
	}
	if err := l.beginBundle(ctx, snapshot, wanted); err != nil {
		return err
	}
	changed, err := l.changedSpecs(ctx, wanted.Snapshot, previous, wanted.Specs)
	if err != nil {
		return err
	}
	changed = l.withoutNewer(changed)
	if err := l.forecast(ctx, changed, previous, before); err != nil {
		return err
	}
	forgotten, err := l.store(ctx, wanted, changed)
	if err != nil {
		return err
	}
	for _, s := range changed {
		l.justQueued[s.Target] = true
	}
	if err := l.finishBundle(ctx); err != nil {
		return err
	}
	l.loaded = true
	l.storedSHA = snapshot.SHA
	l.shareTargets()

	for _, err := range wanted.Panics {
		panics.Log(l.Log, err)
	}
	if l.quiet {
		return nil
	}
	l.logProblems()
	took := time.Since(start).Round(100 * time.Microsecond)
	l.Log.Info("bundle accepted", "commit", l.bundle.Commit, "number", l.bundle.Number, "targets", len(l.specs),
		"incremental", wanted.Incremental, "changed", len(changed), "forgotten", forgotten, "unreadable", len(wanted.Problems), "took", took.String())
	return nil
}

// beginBundle records the bundle before any of its specs. A producer that finds it
// half stored then refuses an older one, and finishes it by comparing with the bucket.
func (l *leader) beginBundle(ctx context.Context, snapshot *source.Snapshot, wanted *compile.Result) error {
	next := successor(snapshot, l.bundle)
	next.Stored = false
	next.Problems = firstOf(wanted.Problems, mostListed)
	next.MoreProblems = len(wanted.Problems) - len(next.Problems)
	next.Warnings = firstOf(wanted.Warnings, mostWarnings)
	// An upgrade that is cut short must start again as one, or the specs not yet stored would lack their doubts.
	upgrading := l.bundle.Revision != 0 && l.bundle.LastGood == ""
	if !upgrading {
		next.LastGood = l.archive.Sum
	}
	next.Budget = cmp.Or(l.Budget, &budget.Default)
	next.RepoURL = wanted.RepoURL
	if err := addAncestry(ctx, &next, snapshot, l.bundle); err != nil {
		return inputError{fmt.Errorf("%s: %w", l.Source, err)}
	}

	replacesOne := l.bundle.Revision != 0 && next.Number != l.bundle.Number
	if replacesOne {
		if err := l.Queue.PutPast(ctx, l.bundle); err != nil {
			return err
		}
	}
	if err := l.Queue.PutBundle(ctx, &next); err != nil {
		return err
	}
	l.bundle = next
	return nil
}

// finishBundle records that all of the bundle's specs are stored.
func (l *leader) finishBundle(ctx context.Context) error {
	isFromBundle := func(part spec.Part) bool { return part.Since.Number == l.bundle.Number }
	l.bundle.Stored = true
	l.bundle.LastGood = l.archive.Sum
	l.bundle.Changed = 0
	for _, stored := range l.specs {
		if slices.ContainsFunc(stored.Parts, isFromBundle) {
			l.bundle.Changed++
		}
	}
	return l.Queue.PutBundle(ctx, &l.bundle)
}

// changedSpecs fingerprints the wanted specs, and returns those that differ from the stored ones.
func (l *leader) changedSpecs(ctx context.Context, snapshot *source.Snapshot, previous, wanted map[spec.Target]*spec.Spec) ([]*spec.Spec, error) {
	changed := map[spec.Target]*spec.Spec{}
	for target, s := range wanted {
		if s == previous[target] {
			continue
		}
		differs, err := s.Seal(previous[target], l.bundle.Origin)
		if err != nil {
			return nil, err
		}
		if differs {
			changed[target] = s
		} else {
			l.specs[target].Spec = s // The equal copy shares its fragments with the compiler, which saves memory.
		}
	}

	outdated, err := l.queries.advance(ctx, snapshot, wanted)
	if err != nil {
		return nil, err
	}
	for _, query := range outdated {
		target := query.Target
		old := previous[target].Part(query.Step)
		if old == nil || old.Fingerprint != query.Fingerprint {
			continue // The step runs again anyway.
		}
		s := wanted[target].Clone() // It may be the stored one.
		s.Part(query.Step).Answers = old.Answers + 1
		if _, err := s.Seal(previous[target], l.bundle.Origin); err != nil {
			return nil, err
		}
		wanted[target] = s
		changed[target] = s
	}
	return slices.Collect(maps.Values(changed)), nil
}
