package messages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// ErrConflict means that a record changed since it was read.
var ErrConflict = errors.New("the record was changed by someone else")

// bucket is a key-value bucket with our errors and timeouts.
type bucket struct {
	kv     jetstream.KeyValue
	stream jetstream.Stream
}

// bucketConfig is the stream behind a bucket. It is made by hand because the
// key-value API turns direct get on, and a replica then answers with stale data.
func bucketConfig(name string) jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name:              "KV_" + name,
		Subjects:          []string{"$KV." + name + ".>"},
		MaxMsgsPerSubject: 1,
		Discard:           jetstream.DiscardNew,
		AllowRollup:       true,
		DenyDelete:        true,
		AllowDirect:       false,
	}
}

func openBucket(ctx context.Context, js jetstream.JetStream, name string) (*bucket, error) {
	kv, err := js.KeyValue(ctx, name)
	if err != nil {
		return nil, fmt.Errorf("bucket %s: %w", name, err)
	}
	stream, err := js.Stream(ctx, "KV_"+name)
	if err != nil {
		return nil, fmt.Errorf("bucket %s: %w", name, err)
	}
	return &bucket{kv: kv, stream: stream}, nil
}

// get returns nil for a key that does not exist.
func (b *bucket) get(ctx context.Context, key string) (jetstream.KeyValueEntry, error) {
	ctx, cancel := withTimeout(ctx)
	defer cancel()
	entry, err := b.kv.Get(ctx, key)
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return nil, nil
	}
	return entry, b.wrap(key, err)
}

// isCurrent reports whether the entry is known to be its key's newest.
func (b *bucket) isCurrent(ctx context.Context, entry jetstream.KeyValueEntry) bool {
	newest, err := b.get(ctx, entry.Key())
	return err == nil && newest != nil && newest.Revision() == entry.Revision()
}

// swap writes if the key is still at revision; 0 stands for absent.
func (b *bucket) swap(ctx context.Context, key string, value []byte, revision uint64) (uint64, error) {
	ctx, cancel := withTimeout(ctx)
	defer cancel()
	var err error
	if revision == 0 {
		revision, err = b.kv.Create(ctx, key, value)
	} else {
		revision, err = b.kv.Update(ctx, key, value, revision)
	}
	return revision, b.wrap(key, err)
}

// remove deletes the key if it is still at revision; 0 stands for any.
func (b *bucket) remove(ctx context.Context, key string, revision uint64) error {
	ctx, cancel := withTimeout(ctx)
	defer cancel()
	return b.wrap(key, b.kv.Delete(ctx, key, jetstream.LastRevision(revision)))
}

// each visits the keys that match a pattern. It fails rather than stop short.
func (b *bucket) each(ctx context.Context, pattern string, visit func(jetstream.KeyValueEntry) error, options ...jetstream.WatchOpt) error {
	return b.replay(ctx, pattern, visit, append(options, jetstream.IgnoreDeletes())...)
}

// replay is each, with the markers of deleted keys.
func (b *bucket) replay(ctx context.Context, pattern string, visit func(jetstream.KeyValueEntry) error, options ...jetstream.WatchOpt) error {
	// Given a deadline, the library would wait that long for an answer that was lost, and not its usual 5 s.
	undated, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	watcher, err := b.kv.Watch(undated, pattern, options...)
	if err != nil {
		return b.wrap(pattern, cmp.Or(ctx.Err(), err))
	}
	defer stopWatcher(watcher)
	silence := time.NewTimer(time.Hour)
	defer silence.Stop()
	for {
		silence.Reset(4 * callTimeout)
		select {
		case entry, open := <-watcher.Updates():
			if !open {
				return b.wrap(pattern, errors.New("the listing was cut off"))
			}
			if entry == nil {
				return nil
			}
			if err := visit(entry); err != nil {
				return err
			}
		case <-silence.C:
			return b.wrap(pattern, errors.New("the listing stalled"))
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// stopWatcher also empties the watcher's channel, on which its goroutine may be blocked.
func stopWatcher(watcher jetstream.KeyWatcher) {
	go func() {
		for range watcher.Updates() { //nolint:revive // Only emptying it.
		}
	}()
	_ = watcher.Stop() // The server drops an abandoned watcher by itself.
}

func (b *bucket) wrap(key string, err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, jetstream.ErrKeyRevisionMismatch) || errors.Is(err, jetstream.ErrKeyExists) {
		err = ErrConflict
	}
	return fmt.Errorf("%s %s: %w", b.kv.Bucket(), key, err)
}

// read decodes one record. A missing one is the zero value at revision 0.
func read[T any](ctx context.Context, b *bucket, key string) (record T, revision uint64, err error) {
	entry, err := b.get(ctx, key)
	if entry == nil || err != nil {
		return record, 0, err
	}
	record, err = decodeEntry[T](entry)
	return record, entry.Revision(), err
}

// put encodes one record and stores it, whatever is there.
func put[T any](ctx context.Context, b *bucket, key string, record T) error {
	data, err := encode(record)
	if err != nil {
		return err
	}
	ctx, cancel := withTimeout(ctx)
	defer cancel()
	_, err = b.kv.Put(ctx, key, data)
	return b.wrap(key, err)
}

// write encodes one record and swaps it in.
func write[T any](ctx context.Context, b *bucket, key string, record T, revision uint64) (uint64, error) {
	data, err := encode(record)
	if err != nil {
		return 0, err
	}
	return b.swap(ctx, key, data, revision)
}

func decodeEntry[T any](entry jetstream.KeyValueEntry) (T, error) {
	record, err := decode[T](recordName(entry), entry.Value())
	if err != nil {
		return record, unreadable(entry, err)
	}
	return record, nil
}

const markerLife = 30 * time.Minute

// Compact drops the markers that deleted keys leave behind, once they are half
// an hour old.
func (q *Queue) Compact(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var errs []error
	for _, b := range []*bucket{q.specs, q.states, q.blobs, q.meta} {
		errs = append(errs, b.compact(ctx, time.Now().Add(-markerLife)))
	}
	return errors.Join(errs...)
}

// compact purges each marker by its sequence. The library's PurgeDeletes purges
// the whole subject, and with it a value that was written in the meantime.
func (b *bucket) compact(ctx context.Context, before time.Time) error {
	return b.replay(ctx, ">", func(entry jetstream.KeyValueEntry) error {
		if entry.Operation() == jetstream.KeyValuePut || entry.Created().After(before) {
			return nil
		}
		ctx, cancel := withTimeout(ctx)
		defer cancel()
		subject := "$KV." + b.kv.Bucket() + "." + entry.Key()
		return b.wrap(entry.Key(), b.stream.Purge(ctx, jetstream.WithPurgeSubject(subject), jetstream.WithPurgeSequence(entry.Revision()+1)))
	}, jetstream.MetaOnly())
}
