package messages

import (
	"context"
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
	meta, specs, states follower
	// targets maps keys to targets, for the markers of deleted keys.
	targets map[string]spec.Target
	// texts lets the records of one catching up share the names that they repeat.
	texts map[string]string
}

// Records are what a Mirror holds. The maps are keyed for its own use.
type Records struct {
	Bundle  Bundle
	Past    map[string]Bundle
	Source  Source
	Leader  Leader
	Pauses  Pauses
	Shards  map[string]ShardConfig
	Workers map[string]Worker
	// Specs lack the data of their pieces.
	Specs map[spec.Target]*spec.Spec
	// States lack the memos and bases of their steps.
	States map[spec.Target]*State

	ledgers map[string]Ledger
}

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
	q, c := m.queue, &m.copy
	m.texts = map[string]string{}
	// In this order, a bundle that reads as stored has all of its specs.
	err := m.meta.catchUp(ctx, q, q.meta, m.takeMeta, func() {
		*c = Records{Past: map[string]Bundle{}, Shards: map[string]ShardConfig{}, Workers: map[string]Worker{}, ledgers: map[string]Ledger{}, Specs: c.Specs, States: c.States}
	})
	if err == nil {
		err = m.specs.catchUp(ctx, q, q.specs, func(entry jetstream.KeyValueEntry) error { return m.takeSpec(ctx, entry) }, func() {
			c.Specs, m.targets, m.states = map[spec.Target]*spec.Spec{}, map[string]spec.Target{}, follower{}
		})
	}
	if err == nil {
		err = m.states.catchUp(ctx, q, q.states, m.takeState, func() { c.States = map[spec.Target]*State{} })
	}
	if err == nil {
		look(c)
	}
	return err
}

// follower knows how much of a bucket has been read.
type follower struct {
	created, read time.Time
	revision      uint64
}

func (f *follower) catchUp(ctx context.Context, q *Queue, b *bucket, take func(jetstream.KeyValueEntry) error, reset func()) error {
	lookup, cancel := withTimeout(ctx)
	defer cancel()
	stream, err := q.js.Stream(lookup, "KV_"+b.kv.Bucket())
	if err != nil {
		return b.wrap(">", err)
	}
	info, start := stream.CachedInfo(), time.Now()
	// After too long, the markers of keys that were deleted may be gone.
	if !info.Created.Equal(f.created) || info.State.LastSeq < f.revision || start.Sub(f.read) > markerLife/2 {
		*f = follower{created: info.Created, read: start}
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

func (m *Mirror) takeMeta(entry jetstream.KeyValueEntry) (err error) {
	c, key := &m.copy, entry.Key()
	switch {
	case deleted(entry):
		delete(c.Past, key)
		delete(c.Shards, key)
		delete(c.Workers, key)
		delete(c.ledgers, key)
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
		c.Shards[key], err = decodeEntry[ShardConfig](entry)
	case strings.HasPrefix(key, workerKeys):
		var w Worker
		w, err = decodeEntry[Worker](entry)
		w.Seen = entry.Created()
		c.Workers[key] = w
	}
	return err
}

func (m *Mirror) takeSpec(ctx context.Context, entry jetstream.KeyValueEntry) error {
	if deleted(entry) {
		delete(m.copy.Specs, m.targets[entry.Key()])
		return nil
	}
	stored, err := m.queue.decodeSpec(ctx, entry)
	if err != nil {
		return err
	}
	stored.Parts = slices.Clone(stored.Parts) // The decoder leaves room for more.
	for i := range stored.Parts {
		part := &stored.Parts[i]
		part.Integration, part.Since.Commit = m.shared(part.Integration), m.shared(part.Since.Commit)
		for k, piece := range part.Pieces {
			part.Pieces[k] = spec.Piece{File: m.shared(piece.File)}
		}
	}
	m.targets[entry.Key()], m.copy.Specs[stored.Target] = stored.Target, stored.Spec
	return nil
}

func (m *Mirror) takeState(entry jetstream.KeyValueEntry) error {
	if deleted(entry) {
		delete(m.copy.States, m.targets[entry.Key()])
		return nil
	}
	state, err := decodeState(entry)
	if err != nil {
		return err
	}
	for _, step := range state.Steps {
		step.Memo, step.Basis, step.Bundle.Commit = nil, nil, m.shared(step.Bundle.Commit)
	}
	m.targets[entry.Key()], m.copy.States[state.Target] = state.Target, state
	return nil
}

func (m *Mirror) shared(text string) string {
	if first, ok := m.texts[text]; ok {
		return first
	}
	m.texts[text] = text
	return text
}
