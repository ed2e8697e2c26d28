package producer

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"qfleet/internal/base/watchdog"
	"qfleet/internal/bundle/compile"
	"qfleet/internal/bundle/source"
	"qfleet/internal/core/budget"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
	"qfleet/messages"
)

const (
	// A bundle's record lists no more than this many, so that it fits in a message.
	mostListed   = 500
	refusalsKept = 50
	// Every call has a timeout, and together they are far shorter than this.
	stuckAfter = 30 * time.Minute
)

// leader is what a producer knows while it leads: a copy of what it has stored.
type leader struct {
	*Config
	targets  *atomic.Pointer[[]spec.Target]
	oracle   *oracle
	watchdog *watchdog.Watchdog
	// quiet leaves the queueing of changed targets to the caller.
	quiet bool

	// loaded is unset when the copy is in doubt.
	loaded   bool
	bundle   messages.Bundle
	specs    map[spec.Target]*messages.StoredSpec
	shards   map[messages.Shard]messages.ShardConfig
	blobs    map[string]bool
	compiler *compile.Compiler
	// fresh holds the targets that were queued since the last sweep.
	fresh map[spec.Target]bool
	// settled is the bundle whose specs this leader has seen to. Another
	// producer may have stored the same bundle with other options.
	settled string
	ignored string
	// seen is what the last look found and did not accept; told says that it is stored.
	seen messages.Source
	told bool
}

// newLeader answers workers' questions until stop is called.
func (p *Producer) newLeader(ctx context.Context) (_ *leader, stop func(), _ error) {
	l := &leader{Config: &p.cfg, targets: &p.targets, watchdog: &p.watchdog, oracle: &oracle{queue: p.cfg.Queue}}
	stop, err := p.cfg.Queue.Answer(ctx, l.oracle.answer)
	return l, stop, err
}

func (l *leader) load(ctx context.Context) (err error) {
	if l.loaded {
		return nil
	}
	if l.bundle, err = l.Queue.Bundle(ctx); err != nil {
		return err
	}
	if l.bundle.Revision == 0 {
		// They are from before a wipe, and would wait for ever for revisions of the old bucket.
		if err := l.Queue.DropItems(ctx); err != nil {
			return err
		}
	}
	if l.specs, err = l.Queue.Specs(ctx); err != nil {
		return err
	}
	if l.shards, err = l.Queue.Shards(ctx); err != nil {
		return err
	}
	if err := l.collectBlobs(ctx); err != nil {
		return err
	}
	if err := l.oracle.load(ctx); err != nil {
		return err
	}
	l.compiler = compile.NewCompiler(l.Integrations)
	l.loaded, l.settled, l.fresh = true, "", map[spec.Target]bool{}
	l.listTargets()
	return nil
}

// look takes in the source's bundle, and reports whether it was a new one. With
// force it accepts an older one too.
func (l *leader) look(ctx context.Context, force bool) (found bool, err error) {
	defer l.watchdog.Watch("reading a bundle", stuckAfter)()
	if err := l.load(ctx); err != nil {
		return false, err
	}
	seen := messages.Source{Refused: l.seen.Refused}
	snapshot, err := l.Source.Latest(ctx)
	switch {
	case err != nil:
		err = inputError{err}
	case snapshot.SHA == l.settled:
	case force || !isOlder(snapshot, l.bundle):
		if found, err = true, l.accept(ctx, snapshot); fault.Is(err, fault.Permanent) {
			seen = l.refusing(snapshot, err.Error())
		}
	default:
		if l.ignored != snapshot.SHA {
			l.ignored = snapshot.SHA
			l.Log.Warn("ignoring an older bundle", "commit", snapshot.Commit, "time", snapshot.Time, "newest", l.bundle.Commit, "newest_time", l.bundle.Time)
		}
		seen = l.refusing(snapshot, fmt.Sprintf("%s: commit %s is older than the accepted %s", l.Source, snapshot.Commit, l.bundle.Commit))
	}
	if err != nil {
		seen.Error = err.Error()
	}
	if (!l.told || !reflect.DeepEqual(seen, l.seen)) && ctx.Err() == nil {
		l.seen, l.told = seen, l.Queue.PutSource(ctx, seen) == nil
	}
	return found, err
}

// refusing is what the leader has seen once it has turned a bundle down.
func (l *leader) refusing(s *source.Snapshot, why string) messages.Source {
	refused := l.seen.Refused
	if !slices.ContainsFunc(refused, func(r messages.Refusal) bool { return r.Commit == s.Commit }) {
		refused = append(slices.Clone(refused[max(0, len(refused)-refusalsKept+1):]), messages.Refusal{Commit: s.Commit, Error: why, After: l.bundle.Number})
	}
	return messages.Source{Error: why, Refused: refused}
}

func isOlder(s *source.Snapshot, newest messages.Bundle) bool {
	if s.Checkout || s.SHA == newest.SHA || newest.Time.IsZero() {
		return false
	}
	return s.Time.Before(newest.Time) || s.Time.Equal(newest.Time) && slices.Contains(newest.Passed, s.SHA)
}

// successor is the record that follows newest once the snapshot is accepted.
func successor(s *source.Snapshot, newest messages.Bundle) messages.Bundle {
	if s.SHA == newest.SHA {
		return newest
	}
	next := messages.Bundle{
		Origin: spec.Origin{Number: newest.Number + 1, Commit: s.Commit, Time: s.Time, Accepted: time.Now()},
		SHA:    s.SHA, Revision: newest.Revision,
	}
	if !s.Checkout && s.Time.Equal(newest.Time) {
		next.Passed = append(slices.Clone(newest.Passed[max(0, len(newest.Passed)-mostListed):]), newest.SHA)
	}
	return next
}

func (l *leader) accept(ctx context.Context, snapshot *source.Snapshot) error {
	start := time.Now()
	previous := make(map[spec.Target]*spec.Spec, len(l.specs))
	for target, stored := range l.specs {
		previous[target] = stored.Spec
	}
	wanted, err := l.compiler.Compile(ctx, snapshot, previous)
	if err != nil {
		return inputError{fmt.Errorf("%s: %w", l.Source, err)}
	}
	next := successor(snapshot, l.bundle)
	next.Stored, next.Problems = false, wanted.Problems[:min(len(wanted.Problems), mostListed)]

	next.Budget, next.RepoURL = cmp.Or(l.Budget, &budget.Default), wanted.RepoURL
	// The bundle is recorded first. Whoever finds it half stored then refuses
	// an older one, and finishes it by comparing with the bucket.
	l.loaded = false
	if next.Number != l.bundle.Number && l.bundle.Revision != 0 {
		if err := l.Queue.PutPast(ctx, l.bundle); err != nil {
			return err
		}
	}
	if err := l.Queue.PutBundle(ctx, &next); err != nil {
		return err
	}
	before := l.bundle
	l.bundle = next
	if err := l.oracle.advance(ctx, snapshot, previous, wanted.Specs); err != nil {
		return err
	}
	var changed []*spec.Spec
	for target, s := range wanted.Specs {
		if s == previous[target] {
			continue
		}
		differs, err := s.Seal(previous[target], next.Origin)
		if err != nil {
			return err
		}
		if differs {
			changed = append(changed, s)
		} else {
			l.specs[target].Spec = s // It shares its pieces with the compiler.
		}
	}
	if err := l.foresee(ctx, changed, previous, before); err != nil {
		return err
	}
	forgotten, err := l.store(ctx, wanted, changed)
	if err != nil {
		return err
	}
	for _, s := range changed {
		l.fresh[s.Target] = true
	}
	l.bundle.Stored, l.bundle.Changed = true, 0
	for _, stored := range l.specs {
		if slices.ContainsFunc(stored.Parts, func(p spec.Part) bool { return p.Since.Number == l.bundle.Number }) {
			l.bundle.Changed++
		}
	}
	if err := l.Queue.PutBundle(ctx, &l.bundle); err != nil {
		return err
	}
	l.loaded, l.settled = true, snapshot.SHA
	l.listTargets()

	if l.quiet {
		return nil
	}
	for _, problem := range wanted.Problems {
		l.Log.Error("cannot read a file; what it last wanted stands", "file", problem.File, "error", problem.Error)
	}
	l.Log.Info("bundle accepted", "commit", next.Commit, "number", next.Number, "targets", len(l.specs),
		"incremental", wanted.Incremental, "changed", len(changed), "forgotten", forgotten, "took", time.Since(start).Round(100*time.Microsecond).String())
	return nil
}

func (l *leader) listTargets() {
	targets := make([]spec.Target, 0, len(l.specs))
	for target := range l.specs {
		targets = append(targets, target)
	}
	l.targets.Store(&targets)
}
