package producer_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/bundle/source"
	"qfleet/internal/core/spec"
	"qfleet/internal/testing/bundleserver"
	"qfleet/internal/testing/testsite"
	"qfleet/producer"
)

const (
	resources = "openshift-resources"
	// stepQuery is told from the integrations' queries by its name.
	stepQuery = `query OfAStep { clusters_v1 { name description } }`
)

var targetA = spec.NamespaceTarget("east", "a")

// served is a producer that reads from a server, whose way with stepQuery can be changed.
type served struct {
	*rig
	producer *producer.Producer
	server   *bundleserver.Server
	commits  int
	// intercept, if set, gets the requests for stepQuery.
	intercept atomic.Pointer[http.HandlerFunc]
}

func newServed(t *testing.T) *served {
	s := &served{rig: newRig(t), server: bundleserver.New()}
	listener := httptest.NewServer(s)
	t.Cleanup(listener.Close)
	s.load()
	from, err := source.Open(listener.URL, source.Options{})
	require.NoError(t, err)
	s.producer, _ = s.start(producer.Config{Source: from})
	return s
}

func (s *served) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	if intercept := s.intercept.Load(); intercept != nil && bytes.Contains(body, []byte("OfAStep")) {
		(*intercept)(w, r)
	} else {
		s.server.ServeHTTP(w, r)
	}
}

func (s *served) onStepQuery(handler http.HandlerFunc) { s.intercept.Store(&handler) }

func (s *served) load() (commit string) {
	s.commits++
	commit = fmt.Sprint("commit-", s.commits)
	_, err := s.server.Load(s.CommitAt(commit, time.Now()))
	require.NoError(s.t, err)
	return commit
}

func (s *served) commit() {
	s.t.Helper()
	commit := s.load()
	s.producer.Hint()
	s.awaitBundle(commit)
}

func (r *rig) part(target spec.Target) *spec.Part {
	stored, err := r.queue.Spec(r.t.Context(), target)
	require.NoError(r.t, err)
	return stored.Part(resources)
}

func (r *rig) queryOf(target spec.Target) spec.Question {
	return spec.Question{Target: target, Step: resources, Fingerprint: r.part(target).Fingerprint, Query: spec.Query{Text: stepQuery}}
}

func (r *rig) ask(target spec.Target) string {
	answer, err := r.queue.Ask(r.t.Context(), r.queryOf(target))
	require.NoError(r.t, err)
	return string(answer)
}

func TestOnlyAnotherAnswerRunsAStepAgain(t *testing.T) {
	s := newServed(t)
	assert.Contains(t, s.ask(targetA), `"name":"east"`)
	s.drain()
	s.commit()
	assert.Empty(t, s.drain())

	s.Edit("data/clusters/east.yml", "name:", "description: new\nname:")
	s.commit()
	assert.Equal(t, map[string]uint64{"qfleet.work.hi.east.a": 1}, s.drain())
	assert.EqualValues(t, 1, s.part(targetA).Answers)
	assert.Contains(t, s.ask(targetA), `"description":"new"`)
}

func TestAFailingQueryStopsNoBundle(t *testing.T) {
	s := newServed(t)
	s.ask(targetA)
	s.drain()
	s.onStepQuery(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusRequestEntityTooLarge) })
	s.Resources("east", "b", "ConfigMap", testsite.ConfigMap("x", 1))
	s.commit()
	assert.Equal(t, map[string]uint64{"qfleet.work.hi.east.a": 1, "qfleet.work.hi.east.b": 1}, s.drain())

	_, err := s.queue.Ask(t.Context(), s.queryOf(targetA))
	require.ErrorContains(t, err, "413", "the step meets the failure itself")
	s.commit()
	assert.Empty(t, s.drain(), "the query is no longer tracked")
}

func TestTheQueryOfAChangedStepIsNotRunAgain(t *testing.T) {
	s := newServed(t)
	s.ask(targetA)
	s.onStepQuery(func(w http.ResponseWriter, r *http.Request) {
		t.Error("the query was run")
		s.server.ServeHTTP(w, r)
	})
	s.Resources("east", "a", "ConfigMap", testsite.ConfigMap("x", 1))
	s.commit()
}

func TestAQueryUnderWayKeepsNoBundleWaitingAndIsAnsweredFromTheNewOne(t *testing.T) {
	s := newServed(t)
	hanging := make(chan struct{})
	s.onStepQuery(func(_ http.ResponseWriter, r *http.Request) {
		s.intercept.Store(nil)
		close(hanging)
		<-r.Context().Done()
	})
	query := s.queryOf(targetA)
	answered := make(chan string, 1)
	go func() {
		answer, err := s.queue.Ask(t.Context(), query)
		assert.NoError(t, err)
		answered <- string(answer)
	}()
	<-hanging

	s.Edit("data/clusters/east.yml", "name:", "description: new\nname:")
	s.commit()
	assert.Contains(t, <-answered, `"description":"new"`)
}

// overwrite puts any text under a key of a bucket.
func (r *rig) overwrite(bucket, key, text string) {
	kv, err := r.js.KeyValue(r.t.Context(), bucket)
	require.NoError(r.t, err)
	_, err = kv.PutString(r.t.Context(), key, text)
	require.NoError(r.t, err)
}

func TestACorruptTrackedQueryStopsNoBundle(t *testing.T) {
	r := newRig(t)
	r.overwrite("qfleet-meta", "asked.east.a.0123", "{")
	r.start(producer.Config{})
	assert.Len(t, r.drain(), 2)
}
