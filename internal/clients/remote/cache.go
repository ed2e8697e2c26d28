package remote

import (
	"context"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"qfleet/internal/base/panics"
	"qfleet/internal/core/slot"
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

func (e *entry[V]) isLoaded() bool {
	select {
	case <-e.loaded:
		return true
	default:
		return false
	}
}

func (e *entry[V]) stale() bool {
	if !e.isLoaded() {
		return false
	}
	return e.err != nil || !time.Now().Before(e.expires)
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

// Loader fetches a value, and says how long it keeps.
type Loader[V any] func(context.Context) (V, time.Duration, error)

// Get returns the value of key, and calls load if need be. Since others may be
// waiting for it, load gets a minute of its own and may outlast the call. A caller
// that has to wait long gives up its worker's slot meanwhile.
func (c *Cache[K, V]) Get(ctx context.Context, key K, load Loader[V]) (value V, err error) {
	if ctx.Err() != nil {
		return value, context.Cause(ctx)
	}
	c.mu.Lock()
	e, ok := c.entries.Get(key)
	if !ok || e.stale() {
		e = &entry[V]{loaded: make(chan struct{})}
		c.entries.Add(key, e)
		go c.fill(ctx, e, load)
	}
	c.mu.Unlock()

	if !e.isLoaded() {
		defer slot.YieldIfSlow(ctx)()
	}
	select {
	case <-e.loaded:
		return e.value, e.err
	case <-ctx.Done():
		return value, context.Cause(ctx)
	}
}

// fill runs outside any step, so nothing else would recover a panic of a parser.
func (c *Cache[K, V]) fill(ctx context.Context, e *entry[V], load Loader[V]) {
	defer close(e.loaded)
	// The load belongs to all who wait for it, so it must not wait for the first caller's slot.
	ctx, cancel := context.WithTimeout(slot.Unyielding(context.WithoutCancel(ctx)), loadTimeout)
	defer cancel()
	e.err = panics.Catch(func() (err error) {
		var keep time.Duration
		e.value, keep, err = load(ctx)
		e.expires = time.Now().Add(keep)
		if c.weigh != nil {
			c.shed(e)
		}
		return err
	})
}

// Forget drops a key. No later Get sees a load that began before.
func (c *Cache[K, V]) Forget(key K) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key)
}
