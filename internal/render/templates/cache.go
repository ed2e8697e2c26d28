package templates

import (
	"strings"
	"sync"

	"qfleet/internal/compat/jinja"
)

// parsed spares the parsing of a file that many namespaces use.
var parsed = &cache{capacity: 4 << 20}

// cache holds two generations of templates, each of at most capacity bytes of
// source. What is not used for a whole generation is dropped.
type cache struct {
	capacity int

	mu         sync.Mutex
	young, old map[cacheKey]*jinja.Template
	size       int // of young
}

type cacheKey struct {
	dialect *jinja.Env
	source  string
}

// entryOverhead bounds the number of tiny templates.
const entryOverhead = 256

func (c *cache) get(dialect *jinja.Env, source string) (*jinja.Template, error) {
	key := cacheKey{dialect, source}
	c.mu.Lock()
	t, fresh := c.young[key]
	if !fresh {
		t = c.old[key]
	}
	c.mu.Unlock()
	if fresh {
		return t, nil
	}
	// The source may be a slice of something far larger.
	key.source = strings.Clone(source)
	if t == nil {
		var err error
		if t, err = dialect.Parse(key.source); err != nil {
			return nil, err
		}
	}
	c.put(key, t)
	return t, nil
}

func (c *cache) put(key cacheKey, t *jinja.Template) {
	size := len(key.source) + entryOverhead
	if size > c.capacity {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.young == nil || c.size+size > c.capacity {
		c.old = c.young
		c.young = map[cacheKey]*jinja.Template{}
		c.size = 0
	}
	c.young[key] = t
	c.size += size
}
