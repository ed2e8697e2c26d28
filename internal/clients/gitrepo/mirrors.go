package gitrepo

import (
	"sync"
	"sync/atomic"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"qfleet/internal/base/git"
)

const (
	mostMirrors = 16
	mirrorBytes = 256 << 20
)

// mirrors keeps those that were used last, in memory. One that it drops still serves whoever has it.
type mirrors struct {
	capacity int64

	mu     sync.Mutex
	recent *simplelru.LRU[mirrorKey, *mirror]
}

// mirrorKey has the login, so that nobody gets what only another may read.
type mirrorKey struct {
	url   string
	login Login
}

type mirror struct {
	*git.Mirror
	// downloaded stands for its size.
	downloaded atomic.Int64
}

func newMirrors(most int, capacity int64) *mirrors {
	recent, err := simplelru.NewLRU[mirrorKey, *mirror](most, nil)
	if err != nil {
		panic(err)
	}
	return &mirrors{capacity: capacity, recent: recent}
}

func (ms *mirrors) get(key mirrorKey) (*mirror, error) {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	if m, found := ms.recent.Get(key); found {
		return m, nil
	}
	empty, err := git.NewMirror("")
	if err != nil {
		return nil, err
	}
	m := &mirror{Mirror: empty}
	ms.recent.Add(key, m)
	return m, nil
}

// shed drops the mirrors used longest ago, until the rest are within the capacity.
func (ms *mirrors) shed() {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	var total int64
	for _, m := range ms.recent.Values() {
		total += m.downloaded.Load()
	}
	for total > ms.capacity {
		_, oldest, _ := ms.recent.RemoveOldest()
		total -= oldest.downloaded.Load()
	}
}
