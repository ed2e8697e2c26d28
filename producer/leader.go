package producer

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"qfleet/internal/base/panics"
	"qfleet/internal/base/watchdog"
	"qfleet/internal/bundle/compile"
	"qfleet/internal/bundle/lastgood"
	"qfleet/internal/core/spec"
	"qfleet/messages"
)

// Every call has a timeout, and together they are far shorter than this.
const stuckAfter = 30 * time.Minute

// leader is what a producer knows while it leads: a copy of what it has stored.
type leader struct {
	*Config
	targets  *atomic.Pointer[[]spec.Target]
	queries  *queryService
	watchdog *watchdog.Watchdog
	// refetch triggers a fetch.
	refetch func()
	// quiet leaves the queueing of changed targets, and the report, to the caller.
	quiet bool

	// mu covers the fields below, and every write of a spec or a content. See exclusively.
	mu sync.Mutex
	// loaded is unset when the copy may differ from the buckets. It is then read again.
	loaded   bool
	bundle   messages.Bundle
	specs    map[spec.Target]*messages.StoredSpec
	shards   map[messages.Shard]messages.ShardConfig
	blobs    map[string]bool
	compiler *compile.Compiler
	// archive has the datafiles in force; nil if none are stored.
	archive *lastgood.Archive
	// loggedProblems has the last bundle's problems and warnings.
	loggedProblems map[spec.Problem]bool
	// unreadableSpecs and unreadableStates have the records that are corrupt, or of a later release.
	unreadableSpecs, unreadableStates messages.UnreadableSet
	// justQueued has the targets that were queued since the last sweep.
	justQueued map[spec.Target]bool
	// storedSHA is the bundle whose specs this leader has stored; empty if none. The
	// bundle's record does not tell, as another producer may have had other options.
	storedSHA string
	// ignoredSHA is the older bundle that was last warned of.
	ignoredSHA string
	// sourceStatus is what the last fetch found and did not accept.
	sourceStatus       messages.Source
	sourceStatusStored bool
}

// newLeader answers the steps' queries until stop is called.
func (p *Producer) newLeader(ctx context.Context) (_ *leader, stop func(), _ error) {
	queries := &queryService{queue: p.cfg.Queue, log: p.cfg.Log}
	l := &leader{Config: &p.cfg, targets: &p.targets, watchdog: &p.watchdog, queries: queries}
	l.refetch = func() { p.triggered("") }
	stop, err := p.cfg.Queue.Answer(ctx, l.queries.answer)
	return l, stop, err
}

// exclusively calls do with the copy loaded, and while no bundle is being accepted.
// A panic is an error.
func (l *leader) exclusively(ctx context.Context, do func() error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	err := panics.Catch(func() error {
		if err := l.load(ctx); err != nil {
			return err
		}
		return do()
	})
	if panics.Is(err) {
		l.loaded = false // The copy may be half changed.
	}
	return err
}

// load reads the copy from the buckets, unless it can be trusted.
func (l *leader) load(ctx context.Context) (err error) {
	if l.loaded {
		return nil
	}
	if l.bundle, err = l.Queue.Bundle(ctx); err != nil {
		return err
	}
	if l.bundle.Revision == 0 {
		// Any items are from before a wipe, and would wait for ever for revisions of the old bucket.
		if err := l.Queue.DropItems(ctx); err != nil {
			return err
		}
	}
	if err := l.loadSpecs(ctx); err != nil {
		return err
	}
	if l.shards, err = l.Queue.Shards(ctx); err != nil {
		return err
	}
	lastGood, err := l.loadLastGood(ctx)
	if err != nil {
		return err
	}
	listed, err := l.Queue.ListBlobs(ctx)
	if err != nil {
		return err
	}
	if err := l.collectBlobs(ctx, listed); err != nil {
		return err
	}
	if err := l.queries.load(ctx); err != nil {
		return err
	}
	l.compiler = compile.NewCompiler(l.Integrations, lastGood)
	l.justQueued = map[spec.Target]bool{}
	l.storedSHA = ""
	l.loaded = true
	l.shareTargets()
	return nil
}

func (l *leader) loadSpecs(ctx context.Context) error {
	specs, records, err := l.Queue.ScanSpecs(ctx)
	if err != nil {
		return err
	}
	unreadable := messages.SetOf(records)
	l.warnOfNew(unreadable, l.unreadableSpecs)
	l.specs, l.unreadableSpecs = specs, unreadable
	return nil
}

// shareTargets hands the list of targets to the resync loop.
func (l *leader) shareTargets() {
	targets := slices.Collect(maps.Keys(l.specs))
	l.targets.Store(&targets)
}

// bareSpecs returns the specs without their revisions.
func (l *leader) bareSpecs() map[spec.Target]*spec.Spec {
	specs := make(map[spec.Target]*spec.Spec, len(l.specs))
	for target, stored := range l.specs {
		specs[target] = stored.Spec
	}
	return specs
}
