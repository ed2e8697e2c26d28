package messages

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"qfleet/internal/core/spec"
)

// NATS caps a message at 1 MiB, and a chunk grows by a third in JSON.
const chunkSize = 512 << 10

// ErrNoBlob means that a content is not stored. It was collected if the spec
// that refers to it has been replaced since it was read.
var ErrNoBlob = errors.New("is not stored")

// IsLost reports whether an error of Blob says that asking again will not help.
func IsLost(err error) bool {
	return errors.Is(err, ErrNoBlob) || errors.Is(err, errCorrupt) || errors.Is(err, ErrNewerFormat)
}

// A blob is the keys <sum>.0 to <sum>.<chunks-1>. The first is written last
// and removed first, so it is only there when the others are.
type chunk struct {
	Chunks int    `json:"chunks"`
	Data   []byte `json:"data"`
}

func chunkKey(sum string, index int) string { return sum + "." + strconv.Itoa(index) }

// PutBlob stores a content under its spec.Sum.
func (q *Queue) PutBlob(ctx context.Context, content []byte) error {
	sum, count := spec.Sum(content), max(1, (len(content)+chunkSize-1)/chunkSize)
	for i := count - 1; i >= 0; i-- {
		data := content[i*chunkSize : min(len(content), (i+1)*chunkSize)]
		if err := put(ctx, q.blobs, chunkKey(sum, i), chunk{Chunks: count, Data: data}); err != nil {
			return err
		}
	}
	return nil
}

// Blob reads a content.
func (q *Queue) Blob(ctx context.Context, sum string) ([]byte, error) {
	var content []byte
	for i, count := 0, 1; i < count; i++ {
		part, revision, err := read[chunk](ctx, q.blobs, chunkKey(sum, i))
		if err != nil {
			return nil, err
		}
		if revision == 0 {
			return nil, fmt.Errorf("content %s %w", sum, ErrNoBlob)
		}
		count, content = part.Chunks, append(content, part.Data...)
	}
	if spec.Sum(content) != sum {
		return nil, fmt.Errorf("content %s: %w: it does not match its sum", sum, errCorrupt)
	}
	return content, nil
}

// CollectBlobs removes the contents that are not in use, and returns the sums
// of those that are stored whole. Only the leading producer may call it.
func (q *Queue) CollectBlobs(ctx context.Context, used map[string]bool) (map[string]bool, error) {
	listed, err := q.ListBlobs(ctx)
	if err != nil {
		return nil, err
	}
	return q.CollectListedBlobs(ctx, listed, used)
}

// BlobListing is what the bucket of contents held at one time.
type BlobListing struct{ keys []string }

// ListBlobs is the slow half of CollectBlobs. Contents may be stored meanwhile.
func (q *Queue) ListBlobs(ctx context.Context) (BlobListing, error) {
	var keys []string
	err := q.blobs.each(ctx, ">", func(entry jetstream.KeyValueEntry) error {
		keys = append(keys, entry.Key())
		return nil
	}, jetstream.MetaOnly())
	slices.Sort(keys) // A content's first chunk is removed first.
	return BlobListing{keys: keys}, err
}

// CollectListedBlobs is CollectBlobs for the listed contents alone. Nothing may come
// into use while it runs.
func (q *Queue) CollectListedBlobs(ctx context.Context, listed BlobListing, used map[string]bool) (map[string]bool, error) {
	stored := map[string]bool{}
	for _, key := range listed.keys {
		sum, index, _ := strings.Cut(key, ".")
		switch {
		case !used[sum]:
			if err := q.blobs.remove(ctx, key, 0); err != nil {
				return nil, err
			}
		case index == "0":
			stored[sum] = true
		}
	}
	return stored, nil
}
