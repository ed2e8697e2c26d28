package producer_test

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/integrations/all"
	"qfleet/internal/bundle/source"
	"qfleet/internal/core/spec"
	"qfleet/internal/testing/testenv"
	"qfleet/internal/testing/testsite"
	"qfleet/messages"
	"qfleet/producer"
)

// rig is a site and a queue that no worker serves.
type rig struct {
	*testsite.Site
	t     *testing.T
	queue *messages.Queue
	js    jetstream.JetStream

	mu  sync.Mutex
	log strings.Builder
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{Site: testsite.New(t), t: t}
	var url string
	r.queue, url = testsite.Queue(t)
	conn, err := nats.Connect(url)
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	r.js, err = jetstream.New(conn)
	require.NoError(t, err)
	r.Cluster("east", "https://127.0.0.1:1")
	r.Resources("east", "a", "ConfigMap", testsite.ConfigMap("x", 0))
	r.Resources("east", "b", "ConfigMap", testsite.ConfigMap("x", 0))
	r.Commit()
	return r
}

type logWriter struct{ *rig }

func (w logWriter) Write(line []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.log.Write(line)
}

func (r *rig) awaitLog(text string, times int) {
	r.t.Helper()
	testenv.Eventually(r.t, text, func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return strings.Count(r.log.String(), text) >= times
	})
}

func (r *rig) start(cfg producer.Config) (_ *producer.Producer, stop func()) {
	var err error
	cfg.Queue, cfg.Log = r.queue, slog.New(slog.NewTextHandler(logWriter{r}, nil))
	if cfg.Source == nil {
		cfg.Source, err = source.Open(r.Bundle, source.Options{})
		require.NoError(r.t, err)
	}
	builtIn, err := all.List().Select(nil, nil)
	require.NoError(r.t, err)
	cfg.Integrations = append(builtIn, cfg.Integrations...)
	p := producer.New(cfg)
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() { assert.NoError(r.t, p.Run(ctx)); close(done) }()
	stop = func() { cancel(); <-done }
	r.t.Cleanup(stop)
	<-p.Ready()
	return p, stop
}

// drain empties the work stream, and returns how many messages each subject had.
func (r *rig) drain() map[string]uint64 {
	stream, err := r.js.Stream(r.t.Context(), "qfleet-work")
	require.NoError(r.t, err)
	info, err := stream.Info(r.t.Context(), jetstream.WithSubjectFilter(">"))
	require.NoError(r.t, err)
	require.NoError(r.t, stream.Purge(r.t.Context()))
	return info.State.Subjects
}

func (r *rig) awaitBundle(commit string) {
	r.t.Helper()
	testenv.Eventually(r.t, "bundle "+commit, func() bool {
		bundle, _ := r.queue.Bundle(r.t.Context())
		return bundle.Commit == commit && bundle.Stored
	})
}

func TestOnlyChangedTargetsAreQueued(t *testing.T) {
	r := newRig(t)
	r.start(producer.Config{PollInterval: 10 * time.Millisecond})
	assert.Equal(t, map[string]uint64{"qfleet.work.hi.east.a": 1, "qfleet.work.hi.east.b": 1}, r.drain())
	r.Edit("data/clusters/east.yml", "name:", "# A comment.\ndescription: unused\nname:")
	r.awaitBundle(r.Commit())
	assert.Empty(t, r.drain())
	r.Resources("east", "b", "ConfigMap", testsite.ConfigMap("x", 1))
	r.awaitBundle(r.Commit())
	assert.Equal(t, map[string]uint64{"qfleet.work.hi.east.b": 1}, r.drain())
}

func TestBundlesNeverGoBack(t *testing.T) {
	r := newRig(t)
	p, stop := r.start(producer.Config{})
	noon := time.Unix(1_800_000_000, 0)
	first := r.CommitAt("first", noon)
	p.Hint()
	r.awaitBundle("first")
	r.CommitAt("same-second", noon)
	p.Hint()
	r.awaitBundle("same-second")

	stop()
	r.Publish(first)
	p, _ = r.start(producer.Config{})
	r.awaitLog("ignoring an older bundle", 1)
	r.CommitAt("older", noon.Add(-time.Second))
	p.Hint()
	r.awaitLog("ignoring an older bundle", 2)
	bundle, err := r.queue.Bundle(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "same-second", bundle.Commit)
	assert.EqualValues(t, 3, bundle.Number)
}

func TestTheSweepFindsWhatLostItsItem(t *testing.T) {
	r := newRig(t)
	for _, name := range []string{"done", "crashed", "due"} {
		r.Namespace("east", name)
	}
	r.Commit()
	_, stop := r.start(producer.Config{})
	stop()
	r.drain()
	specs, err := r.queue.Specs(t.Context())
	require.NoError(t, err)
	for name, state := range map[string]*messages.State{
		"b": {}, "done": {}, "orphan": {},
		"crashed": {Lease: &messages.Lease{Term: time.Nanosecond}},
		"due":     {Lane: messages.Low, Steps: map[string]*messages.Step{"x": {Due: time.Now().Add(-time.Minute)}}},
	} {
		state.Target = spec.NamespaceTarget("east", name)
		if name != "b" && name != "orphan" {
			state.Spec = specs[state.Target].Revision
		}
		require.NoError(t, r.queue.PutState(t.Context(), state))
	}
	r.start(producer.Config{})
	assert.Equal(t, map[string]uint64{"qfleet.work.hi.east.a": 1, "qfleet.work.hi.east.b": 1, "qfleet.work.hi.east.crashed": 1, "qfleet.work.lo.east.due": 1}, r.drain())
	states, err := r.queue.States(t.Context())
	require.NoError(t, err)
	assert.NotContains(t, states, spec.NamespaceTarget("east", "orphan"))
}

func TestContentsAreSharedAndCollected(t *testing.T) {
	r := newRig(t)
	large := func(n int) string {
		text := testsite.ConfigMap("x", strings.Repeat(fmt.Sprint(n), 10_000))
		r.Resources("east", "a", "ConfigMap", text)
		r.Resources("east", "b", "ConfigMap", text)
		return spec.Sum([]byte(text + "\n"))
	}
	old := large(1)
	r.Commit()
	p, _ := r.start(producer.Config{SweepInterval: 20 * time.Millisecond})
	_, err := r.queue.Blob(t.Context(), old)
	require.NoError(t, err)
	current := large(2)
	r.Commit()
	p.Hint()
	testenv.Eventually(t, "the collection", func() bool { _, err := r.queue.Blob(t.Context(), old); return err != nil })
	_, err = r.queue.Blob(t.Context(), current)
	require.NoError(t, err)
}

func TestAStandbyPassesHintsOnAndTakesOver(t *testing.T) {
	r := newRig(t)
	_, stopLeader := r.start(producer.Config{})
	standby, _ := r.start(producer.Config{})
	commit := r.Commit()
	standby.Hint()
	r.awaitBundle(commit)
	stopLeader()
	commit = r.Commit()
	standby.Hint()
	r.awaitBundle(commit)
}
