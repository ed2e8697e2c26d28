package messages_test

import (
	"context"
	"crypto/rand"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/core/spec"
	"qfleet/internal/testing/testsite"
	"qfleet/messages"
)

// next takes and acknowledges one item.
func next(t *testing.T, q *messages.Queue, shard messages.ShardConfig, lane messages.Lane) (item messages.Item) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	require.ErrorIs(t, q.Pull(ctx, shard, lane, func(d *messages.Delivery) { item = d.Item; d.Ack(); cancel() }), context.Canceled)
	return item
}

func putShard(t *testing.T, q *messages.Queue, target spec.Target) messages.ShardConfig {
	shard := messages.ShardConfig{Shard: messages.ShardOf(target), Lease: time.Minute, HighCap: 4, LowCap: 2}
	require.NoError(t, q.PutShard(t.Context(), shard))
	return shard
}

func TestAnyNameIsItsOwnKeyAndSubject(t *testing.T) {
	t.Parallel()
	q, _ := testsite.Queue(t)
	targets := []spec.Target{spec.ClusterTarget("a"), {Kind: "a", Name: "a"}}
	for _, name := range []string{"", "a", "A", "a.b", "a_2eb", "*", ">", "a b/ü:", strings.Repeat("é", 300) + "1", strings.Repeat("é", 300) + "2"} {
		targets = append(targets, spec.NamespaceTarget("a", name), spec.NamespaceTarget(name, "n"))
	}
	for _, target := range targets {
		_, err := q.PutSpec(t.Context(), &spec.Spec{Target: target}, 0)
		require.NoError(t, err, "%#v", target)
		shard := putShard(t, q, target)
		require.NoError(t, q.Publish(t.Context(), messages.Item{Target: target, Lane: messages.High}))
		assert.Equal(t, target, next(t, q, shard, messages.High).Target)
	}
	all, err := q.Specs(t.Context())
	require.NoError(t, err)
	assert.Len(t, all, len(targets))
}

func TestLargeContentsAreStoredOnceAndCollected(t *testing.T) {
	t.Parallel()
	q, _ := testsite.Queue(t)
	ctx, target := t.Context(), spec.NamespaceTarget("a", "b")
	content := make([]byte, 3<<20)
	rand.Read(content)
	require.NoError(t, q.PutBlob(ctx, content))
	read, err := q.Blob(ctx, spec.Sum(content))
	require.NoError(t, err)
	assert.Equal(t, content, read)

	large := &spec.Spec{Target: target, Parts: []spec.Part{{Pieces: []spec.Piece{{Data: []byte(`"` + strings.Repeat("x", 2<<20) + `"`)}}}}}
	stored, err := q.PutSpec(ctx, large, 0)
	require.NoError(t, err)
	kept, err := q.CollectBlobs(ctx, map[string]bool{stored.Blob: true})
	require.NoError(t, err)
	assert.Equal(t, map[string]bool{stored.Blob: true}, kept)
	_, err = q.Blob(ctx, spec.Sum(content))
	require.ErrorIs(t, err, messages.ErrNoBlob)
	again, err := q.Spec(ctx, target)
	require.NoError(t, err)
	assert.Equal(t, stored, again)
}

func TestWritesAreCompareAndSet(t *testing.T) {
	t.Parallel()
	q, _ := testsite.Queue(t)
	ctx, target := t.Context(), spec.NamespaceTarget("a", "b")
	mine, err := q.State(ctx, target)
	require.NoError(t, err)
	theirs := *mine
	require.NoError(t, q.PutState(ctx, mine))
	require.ErrorIs(t, q.PutState(ctx, &theirs), messages.ErrConflict)
	theirs = *mine
	require.NoError(t, q.PutState(ctx, mine))
	require.ErrorIs(t, q.DeleteState(ctx, &theirs), messages.ErrConflict)
	require.NoError(t, q.DeleteState(ctx, mine))
	require.NoError(t, q.Compact(ctx))
	require.NoError(t, q.PutState(ctx, &messages.State{Target: target}))
}

func TestTimersOfDifferentReasonsDoNotReplaceEachOther(t *testing.T) {
	t.Parallel()
	q, _ := testsite.Queue(t)
	target := spec.NamespaceTarget("a", "b")
	shard := putShard(t, q, target)
	items := []messages.Item{{}, {Force: true}, {Force: true, Integration: "x"}, {Force: true, Integration: "y"}}
	for i := range items {
		items[i].Target, items[i].Lane = target, messages.High
		require.NoError(t, q.Defer(t.Context(), items[i]))
	}
	require.NoError(t, q.SetTimer(t.Context(), &messages.State{Target: target, Lane: messages.High, Steps: map[string]*messages.Step{"x": {Due: time.Now().Add(time.Hour)}}}))
	var got []messages.Item
	for range items {
		got = append(got, next(t, q, shard, messages.High))
	}
	assert.ElementsMatch(t, items, got)
}

func TestAResyncIsQueuedOnlyOnce(t *testing.T) {
	t.Parallel()
	q, _ := testsite.Queue(t)
	item := messages.Item{Target: spec.NamespaceTarget("a", "b"), Lane: messages.Low, Force: true}
	published, err := q.PublishAll(t.Context(), []messages.Item{item, item, item}, true)
	require.NoError(t, err)
	assert.Equal(t, 1, published)
}

func TestARecordInANewerFormatIsRefused(t *testing.T) {
	t.Parallel()
	q, url := testsite.Queue(t)
	js := testsite.JetStream(t, url)
	for _, bucket := range []string{"qfleet-spec", "qfleet-state"} {
		kv, err := js.KeyValue(t.Context(), bucket)
		require.NoError(t, err)
		_, err = kv.PutString(t.Context(), "a.b", `{"body": [1], "v": 2}`)
		require.NoError(t, err)
		stream, err := js.Stream(t.Context(), "KV_"+bucket)
		require.NoError(t, err)
		assert.False(t, stream.CachedInfo().Config.AllowDirect, "replicas would answer with stale data")
	}
	_, err := q.Specs(t.Context())
	require.ErrorIs(t, err, messages.ErrNewerFormat)
	_, err = q.State(t.Context(), spec.NamespaceTarget("a", "b"))
	require.ErrorIs(t, err, messages.ErrNewerFormat)
	assert.ErrorContains(t, err, "qfleet-state a.b is in format 2")
}
