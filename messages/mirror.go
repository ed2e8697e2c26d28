package messages

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"qfleet/internal/core/spec"
)

// Mirror keeps a copy of the buckets for those who look at the whole fleet. It
// catches up when it is read, so it costs nothing while nobody looks, and
// always shows what was written before the read began.
type Mirror struct {
	queue *Queue
	turn  chan struct{}

	copy                Records
	meta, specs, states cursor
	// targets maps keys to targets, for the markers of deleted keys.
	targets map[string]spec.Target
	// texts lets the records of one catching up share the names that they repeat.
	texts map[string]string
}

// Records are what a Mirror has. The maps are keyed for its own use.
type Records struct {
	Bundle  Bundle
	Past    map[string]Bundle
	Source  Source
	Leader  Leader
	Pauses  Pauses
	Shards  map[string]ShardConfig
	Workers map[string]Worker
	// Specs lack the data of their fragments.
	Specs map[spec.Target]*spec.Spec
	// States lack the checkpoints and observed states of their steps.
	States map[spec.Target]*State

	ledgers map[string]Ledger
	// These have, by key, the records of each bucket that are missing above as they cannot be read.
	badMeta, badSpecs, badStates UnreadableSet
}

// Unreadable lists the records that cannot be read, in order of name.
func (c *Records) Unreadable() []*Unreadable {
	return sortedByName(c.badMeta, c.badSpecs, c.badStates)
}

// UnreadableSpecs is Unreadable for specs alone. Their targets are unknown.
func (c *Records) UnreadableSpecs() []*Unreadable { return sortedByName(c.badSpecs) }

// UnreadableState returns a target's state record if that cannot be read, and else nil.
func (c *Records) UnreadableState(t spec.Target) *Unreadable { return c.badStates.Of(t) }

// NewMirror returns a mirror that has read nothing.
func (q *Queue) NewMirror() *Mirror {
	return &Mirror{queue: q, turn: make(chan struct{}, 1), targets: map[string]spec.Target{}}
}

// Read catches up and calls look, which must not keep or change what it is given.
func (m *Mirror) Read(ctx context.Context, look func(*Records)) error {
	select {
	case m.turn <- struct{}{}:
		defer func() { <-m.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := m.catchUp(ctx); err != nil {
		return err
	}
	look(&m.copy)
	return nil
}

// catchUp reads the buckets in this order, so that a bundle that reads as stored has all of its specs.
func (m *Mirror) catchUp(ctx context.Context) error {
	q := m.queue
	m.texts = map[string]string{}
	if err := m.meta.catchUp(ctx, q, q.meta, m.takeMeta, m.resetMeta); err != nil {
		return err
	}
	takeSpec := func(entry jetstream.KeyValueEntry) error { return m.takeSpec(ctx, entry) }
	if err := m.specs.catchUp(ctx, q, q.specs, takeSpec, m.resetSpecs); err != nil {
		return err
	}
	return m.states.catchUp(ctx, q, q.states, m.takeState, m.resetStates)
}

func (m *Mirror) resetMeta() {
	c := &m.copy
	c.Bundle = Bundle{}
	c.Source = Source{}
	c.Leader = Leader{}
	c.Pauses = nil
	c.Past = map[string]Bundle{}
	c.Shards = map[string]ShardConfig{}
	c.Workers = map[string]Worker{}
	c.ledgers = map[string]Ledger{}
	c.badMeta = UnreadableSet{}
}

func (m *Mirror) resetSpecs() {
	m.copy.Specs = map[spec.Target]*spec.Spec{}
	m.copy.badSpecs = UnreadableSet{}
	m.targets = map[string]spec.Target{}
	m.states = cursor{} // The states' keys are among the targets.
}

func (m *Mirror) resetStates() {
	m.copy.States = map[spec.Target]*State{}
	m.copy.badStates = UnreadableSet{}
}

// cursor knows how much of a bucket has been read.
type cursor struct {
	created, read time.Time
	revision      uint64
}

func (f *cursor) catchUp(ctx context.Context, q *Queue, b *bucket, take func(jetstream.KeyValueEntry) error, reset func()) error {
	lookup, cancel := withTimeout(ctx)
	defer cancel()
	stream, err := q.js.Stream(lookup, "KV_"+b.kv.Bucket())
	if err != nil {
		return b.wrap(">", err)
	}
	info, start := stream.CachedInfo(), time.Now()
	// After too long, the markers of keys that were deleted may be gone.
	if !info.Created.Equal(f.created) || info.State.LastSeq < f.revision || start.Sub(f.read) > markerLife/2 {
		*f = cursor{created: info.Created, read: start}
		reset()
	}
	if info.State.LastSeq > f.revision {
		err := b.replay(ctx, ">", func(entry jetstream.KeyValueEntry) error {
			err := take(entry)
			if err == nil {
				f.revision = entry.Revision()
			}
			return err
		}, jetstream.ResumeFromRevision(f.revision+1))
		if err != nil {
			return err
		}
	}
	f.read = start
	return nil
}

func deleted(entry jetstream.KeyValueEntry) bool { return entry.Operation() != jetstream.KeyValuePut }

// setAside notes in bad an error that is one record's own, and returns any other.
func setAside(bad UnreadableSet, err error) error {
	if record, ok := errors.AsType[*Unreadable](err); ok {
		bad[record.key] = record
		return nil
	}
	return err
}

func (m *Mirror) takeMeta(entry jetstream.KeyValueEntry) error {
	m.dropMeta(entry.Key())
	if deleted(entry) {
		return nil
	}
	err := m.decodeMeta(entry)
	if err != nil {
		m.dropMeta(entry.Key()) // Half a record is worse than none.
	}
	return setAside(m.copy.badMeta, err)
}

func (m *Mirror) dropMeta(key string) {
	c := &m.copy
	delete(c.badMeta, key)
	delete(c.Past, key)
	delete(c.Shards, key)
	delete(c.Workers, key)
	delete(c.ledgers, key)
	switch key {
	case bundleKey:
		c.Bundle = Bundle{}
	case sourceKey:
		c.Source = Source{}
	case pausesKey:
		c.Pauses = nil
	case leaderKey:
		c.Leader = Leader{}
	}
}

func (m *Mirror) decodeMeta(entry jetstream.KeyValueEntry) (err error) {
	c, key := &m.copy, entry.Key()
	switch {
	case key == bundleKey:
		c.Bundle, err = decodeEntry[Bundle](entry)
	case key == sourceKey:
		c.Source, err = decodeEntry[Source](entry)
	case key == pausesKey:
		c.Pauses, err = decodeEntry[Pauses](entry)
	case key == leaderKey:
		c.Leader, err = decodeEntry[Leader](entry)
		c.Leader.Revision, c.Leader.written = entry.Revision(), entry.Created()
	case strings.HasPrefix(key, pastKeys):
		c.Past[key], err = decodeEntry[Bundle](entry)
	case strings.HasPrefix(key, ledgerKeys):
		c.ledgers[key], err = decodeEntry[Ledger](entry)
	case strings.HasPrefix(key, shardKeys):
		c.Shards[key], err = decodeShard(entry)
	case strings.HasPrefix(key, workerKeys):
		var w Worker
		w, err = decodeEntry[Worker](entry)
		w.Seen = entry.Created()
		c.Workers[key] = w
	}
	return err
}

func (m *Mirror) takeSpec(ctx context.Context, entry jetstream.KeyValueEntry) error {
	delete(m.copy.Specs, m.targets[entry.Key()])
	delete(m.copy.badSpecs, entry.Key())
	if deleted(entry) {
		return nil
	}
	stored, err := m.queue.decodeSpec(ctx, entry)
	if err != nil {
		return setAside(m.copy.badSpecs, err)
	}
	stored.Parts = slices.Clone(stored.Parts) // The decoder leaves room for more.
	for i := range stored.Parts {
		part := &stored.Parts[i]
		part.Integration = m.shared(part.Integration)
		part.Since.Commit = m.shared(part.Since.Commit)
		for k, fragment := range part.Pieces {
			part.Pieces[k] = spec.Piece{File: m.shared(fragment.File)}
		}
	}
	m.targets[entry.Key()] = stored.Target
	m.copy.Specs[stored.Target] = stored.Spec
	return nil
}

func (m *Mirror) takeState(entry jetstream.KeyValueEntry) error {
	delete(m.copy.States, m.targets[entry.Key()])
	delete(m.copy.badStates, entry.Key())
	if deleted(entry) {
		return nil
	}
	state, err := decodeState(entry)
	if err != nil {
		return setAside(m.copy.badStates, err)
	}
	for _, step := range state.Steps {
		step.Memo, step.Basis = nil, nil
		step.Bundle.Commit = m.shared(step.Bundle.Commit)
	}
	m.targets[entry.Key()] = state.Target
	m.copy.States[state.Target] = state
	return nil
}

func (m *Mirror) shared(text string) string {
	if first, ok := m.texts[text]; ok {
		return first
	}
	m.texts[text] = text
	return text
}
