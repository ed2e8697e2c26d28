package producer_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/core/spec"
	"qfleet/internal/testing/testenv"
	"qfleet/internal/testing/testsite"
	"qfleet/messages"
	"qfleet/producer"
)

const (
	specBucket    = "qfleet-spec"
	stateBucket   = "qfleet-state"
	corruptRecord = "{"
	newerRecord   = `{"v": 2, "body": ["of another shape"]}`
)

var sweepingOften = producer.Config{SweepInterval: 20 * time.Millisecond}

// stopped returns a rig whose bundle a producer has stored, with nothing queued.
func stopped(t *testing.T, edit ...func(*rig)) *rig {
	r := newRig(t)
	for _, edit := range edit {
		edit(r)
		r.Commit()
	}
	_, stop := r.start(producer.Config{})
	stop()
	r.drain()
	return r
}

// record returns what a bucket has under a key; empty if nothing.
func (r *rig) record(bucket, key string) string {
	kv, err := r.js.KeyValue(r.t.Context(), bucket)
	require.NoError(r.t, err)
	entry, err := kv.Get(r.t.Context(), key)
	if err != nil {
		return ""
	}
	return string(entry.Value())
}

func (r *rig) awaitSpec(target spec.Target) (stored *messages.StoredSpec) {
	r.t.Helper()
	testenv.Eventually(r.t, "the spec of "+target.String(), func() bool {
		stored, _ = r.queue.Spec(r.t.Context(), target)
		return stored != nil
	})
	return stored
}

// changeBoth commits a change to a and b, and waits until the bundle is stored.
func (r *rig) changeBoth(p *producer.Producer) {
	r.t.Helper()
	r.Resources("east", "a", "ConfigMap", testsite.ConfigMap("x", "changed"))
	r.Resources("east", "b", "ConfigMap", testsite.ConfigMap("x", "changed"))
	commit := r.Commit()
	p.Hint()
	r.awaitBundle(commit)
}

func TestAnUnreadableStateStopsNeitherTheSweepNorTheNextBundle(t *testing.T) {
	for name, text := range map[string]string{"corrupt": corruptRecord, "newer": newerRecord} {
		t.Run(name, func(t *testing.T) {
			r := stopped(t)
			r.overwrite(stateBucket, "east.a", text)
			r.overwrite(stateBucket, "east.gone", text)
			p, _ := r.start(producer.Config{})
			require.Equal(t, map[string]uint64{"qfleet.work.hi.east.b": 1}, r.drain(), "no worker could run a")
			assert.Equal(t, text, r.record(stateBucket, "east.a"), "that is for an operator to replay")
			assert.Equal(t, text == newerRecord, r.record(stateBucket, "east.gone") != "", "nobody can replay a target without a spec")

			r.changeBoth(p)
			assert.Contains(t, r.drain(), "qfleet.work.hi.east.b")
		})
	}
}

func TestAProducerThatStartsWritesACorruptSpecAnew(t *testing.T) {
	r := stopped(t)
	before := r.part(targetA)
	state := &messages.State{Target: targetA}
	require.NoError(t, r.queue.PutState(t.Context(), state))
	r.overwrite(specBucket, "east.a", corruptRecord)
	r.overwrite(specBucket, "east.gone", corruptRecord)

	p, _ := r.start(producer.Config{})
	assert.Equal(t, before.Fingerprint, r.part(targetA).Fingerprint)
	assert.Equal(t, map[string]uint64{"qfleet.work.hi.east.a": 1, "qfleet.work.hi.east.b": 1}, r.drain())
	assert.NotEmpty(t, r.record(stateBucket, "east.a"))
	assert.Empty(t, r.record(specBucket, "east.gone"))
	r.changeBoth(p)
}

func TestTheSweepWritesACorruptSpecAnewAsItWas(t *testing.T) {
	r := newRig(t)
	r.start(sweepingOften)
	before := r.awaitSpec(targetA)
	r.overwrite(specBucket, "east.a", corruptRecord)
	assert.Equal(t, before.Spec, r.awaitSpec(targetA).Spec)

	r.overwrite(specBucket, "east.gone", corruptRecord)
	testenv.Eventually(t, "the removal", func() bool { return r.record(specBucket, "east.gone") == "" })
}

func TestTheNextBundleWritesACorruptSpecAnew(t *testing.T) {
	r := newRig(t)
	p, _ := r.start(producer.Config{})
	before := r.part(targetA)
	r.overwrite(specBucket, "east.a", corruptRecord)
	r.changeBoth(p)
	assert.NotEqual(t, before.Fingerprint, r.part(targetA).Fingerprint)
}

func TestALargeSpecWithCorruptContentIsWrittenAnew(t *testing.T) {
	for name, text := range map[string]string{"no record": corruptRecord, "other bytes": `{"v":1,"body":{"chunks":1,"data":"AA=="}}`} {
		t.Run(name, func(t *testing.T) {
			r := stopped(t, func(r *rig) {
				var many []string
				for range 200 {
					many = append(many, testsite.ConfigMap("x", strings.Repeat("v", 3000)))
				}
				r.Resources("east", "a", "ConfigMap", many...)
			})
			before := r.awaitSpec(targetA)
			require.NotEmpty(t, before.Blob)
			r.overwrite("qfleet-blob", before.Blob+".0", text)
			r.start(producer.Config{})
			assert.Equal(t, before.Part(resources).Fingerprint, r.part(targetA).Fingerprint)
		})
	}
}

func TestACorruptSpecKeepsItsStateWhileItsFileIsUnreadable(t *testing.T) {
	r := stopped(t)
	require.NoError(t, r.queue.PutState(t.Context(), &messages.State{Target: targetA}))
	r.overwrite(specBucket, "east.a", corruptRecord)
	r.Namespace("east", "a", "cluster: {$ref: /gone.yml}")
	commit := r.Commit()
	p, _ := r.start(producer.Config{})
	r.awaitBundle(commit)
	assert.NotEmpty(t, r.record(stateBucket, "east.a"))

	r.changeBoth(p)
	assert.NotNil(t, r.part(targetA))
	assert.NotEmpty(t, r.record(stateBucket, "east.a"))
}

func TestANewerSpecIsKeptWithItsStateAndContentsUntilItIsRemoved(t *testing.T) {
	r := stopped(t)
	require.NoError(t, r.queue.PutState(t.Context(), &messages.State{Target: targetA}))
	content := []byte("what only the newer spec refers to")
	require.NoError(t, r.queue.PutBlob(t.Context(), content))
	r.overwrite(specBucket, "east.a", newerRecord)

	p, _ := r.start(sweepingOften)
	r.changeBoth(p)
	assert.Equal(t, newerRecord, r.record(specBucket, "east.a"))
	assert.NotEmpty(t, r.record(stateBucket, "east.a"))
	assert.NotContains(t, r.drain(), "qfleet.work.hi.east.a")
	_, err := r.queue.Blob(t.Context(), spec.Sum(content))
	require.NoError(t, err)

	kv, err := r.js.KeyValue(t.Context(), specBucket)
	require.NoError(t, err)
	require.NoError(t, kv.Delete(t.Context(), "east.a"))
	r.awaitSpec(targetA)
	assert.NotEmpty(t, r.record(stateBucket, "east.a"))
}

func TestATargetWithACorruptStateCanLeaveTheBundle(t *testing.T) {
	r := newRig(t)
	p, _ := r.start(producer.Config{})
	r.overwrite(stateBucket, "east.a", corruptRecord)
	r.Remove("data" + testsite.NamespaceFile("east", "a"))
	commit := r.Commit()
	p.Hint()
	r.awaitBundle(commit)
	r.mu.Lock()
	defer r.mu.Unlock()
	assert.NotContains(t, r.log.String(), "bundle not accepted")
}

func TestACorruptShardRecordIsWrittenAnew(t *testing.T) {
	r := stopped(t)
	sound := r.record("qfleet-meta", "shard.east")
	mended := func() bool { return r.record("qfleet-meta", "shard.east") == sound }

	r.overwrite("qfleet-meta", "shard.east", corruptRecord)
	r.start(sweepingOften)
	testenv.Eventually(t, "the record after a start", mended)

	r.overwrite("qfleet-meta", "shard.east", corruptRecord)
	testenv.Eventually(t, "the record after a sweep", mended)
}
