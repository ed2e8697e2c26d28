// Package remote holds what the clients of outside services share: a cache, a
// limit on answers, and errors that quote nothing a server said.
package remote

import (
	"context"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const loadTimeout = time.Minute

// Cache remembers a bounded number of answers, and no errors. Callers that ask
// for one key at the same time share one load.
type Cache[K comparable, V any] struct {
	mu      sync.Mutex
	entries *simplelru.LRU[K, *entry[V]]
	// weigh, if set, keeps the values' weight within capacity.
	weigh    func(V) int
	capacity int
}

type entry[V any] struct {
	// loaded is closed once the other fields are set.
	loaded  chan struct{}
	value   V
	err     error
	expires time.Time
	// weight is under the cache's lock.
	weight int
}

func (e *entry[V]) stale() bool {
	select {
	case <-e.loaded:
		return e.err != nil || !time.Now().Before(e.expires)
	default:
		return false
	}
}

// NewCache returns a cache of size entries, which must be at least one.
func NewCache[K comparable, V any](size int) *Cache[K, V] {
	entries, err := simplelru.NewLRU[K, *entry[V]](size, nil)
	if err != nil {
		panic(err)
	}
	return &Cache[K, V]{entries: entries}
}

// Weighing limits a new cache by its values' weight too.
func (c *Cache[K, V]) Weighing(capacity int, weigh func(V) int) *Cache[K, V] {
	c.capacity, c.weigh = capacity, weigh
	return c
}

// shed drops the entries used longest ago, after one has been loaded.
func (c *Cache[K, V]) shed(loaded *entry[V]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	loaded.weight = c.weigh(loaded.value)
	total := 0
	for _, e := range c.entries.Values() {
		total += e.weight
	}
	for total > c.capacity {
		_, oldest, _ := c.entries.RemoveOldest()
		total -= oldest.weight
	}
}

// Get returns the value of key. If need be it calls load, which also says how
// long its value keeps. Since others may be waiting for it, load gets a minute
// of its own and may outlast the call.
func (c *Cache[K, V]) Get(ctx context.Context, key K, load func(context.Context) (V, time.Duration, error)) (value V, err error) {
	if ctx.Err() != nil {
		return value, context.Cause(ctx)
	}
	c.mu.Lock()
	e, ok := c.entries.Get(key)
	if !ok || e.stale() {
		e = &entry[V]{loaded: make(chan struct{})}
		c.entries.Add(key, e)
		go func() {
			defer close(e.loaded)
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), loadTimeout)
			defer cancel()
			var keep time.Duration
			e.value, keep, e.err = load(ctx)
			if e.expires = time.Now().Add(keep); c.weigh != nil {
				c.shed(e)
			}
		}()
	}
	c.mu.Unlock()

	select {
	case <-e.loaded:
		return e.value, e.err
	case <-ctx.Done():
		return value, context.Cause(ctx)
	}
}

// Forget drops a key. No later Get sees a load that began before.
func (c *Cache[K, V]) Forget(key K) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key)
}
