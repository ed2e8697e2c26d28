package worker

import (
	"context"
	"sync"

	"qfleet/messages"
)

const contentCacheBytes = 32 << 20

// Blobs returns a reader of the queue's large contents, for Env.Blob. It
// keeps recent ones, since many namespaces share them.
func Blobs(q *messages.Queue) func(ctx context.Context, sum string) (string, error) {
	var mu sync.Mutex
	cache, size := map[string]string{}, 0
	return func(ctx context.Context, sum string) (string, error) {
		mu.Lock()
		text, ok := cache[sum]
		mu.Unlock()
		if ok {
			return text, nil
		}
		data, err := q.Blob(ctx, sum)
		if err != nil {
			return "", err
		}
		mu.Lock()
		defer mu.Unlock()
		size += len(data) - len(cache[sum])
		cache[sum] = string(data)
		for victim, text := range cache { // In random order, which does as well as any here.
			if size <= contentCacheBytes {
				break
			}
			size -= len(text)
			delete(cache, victim)
		}
		return string(data), nil
	}
}
