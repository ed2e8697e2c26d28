package producer_test

import (
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/bundle/compile"
	"qfleet/internal/bundle/queries"
	"qfleet/internal/testing/testenv"
	"qfleet/internal/testing/testsite"
	"qfleet/producer"
)

var namespaces = compile.NewQuery(compile.Namespaces, queries.Namespaces, (*queries.NamespacesResponse).GetItems)

func withReader(reader compile.Reader) producer.Config {
	return producer.Config{Integrations: []compile.Integration{{Name: "buggy", Readers: []compile.Reader{reader}}}}
}

func TestAFileThatMakesAnIntegrationPanicIsReportedAndTheRestGoesAhead(t *testing.T) {
	r := newRig(t)
	r.start(withReader(compile.Read(namespaces, func(_ *compile.File, ns *queries.Namespace) error {
		if ns.Name == "a" {
			panic("boom")
		}
		return nil
	})))
	assert.Equal(t, map[string]uint64{"qfleet.work.hi.east.b": 1}, r.drain())
	bundle, err := r.queue.Bundle(t.Context())
	require.NoError(t, err)
	require.Len(t, bundle.Problems, 1)
	assert.Equal(t, testsite.NamespaceFile("east", "a"), bundle.Problems[0].File)
	r.awaitLog("producer/panic_test.go", 1)
}

func TestABundleThatMakesAnIntegrationPanicIsRefusedAndTheNextAccepted(t *testing.T) {
	r := newRig(t)
	var panicked atomic.Bool
	p, _ := r.start(withReader(compile.Combine(func(files *compile.MultiReader) error {
		if len(compile.All(files, namespaces, nil)) > 2 {
			panicked.Store(true)
			panic("boom")
		}
		return nil
	}, compile.Namespaces)))
	r.Namespace("east", "c")
	r.Commit()
	p.Hint()
	testenv.Eventually(t, "the panic", panicked.Load)
	r.awaitLog("bundle not accepted", 1)
	r.awaitLog("producer/panic_test.go", 1)

	r.Remove("data" + testsite.NamespaceFile("east", "c"))
	commit := r.Commit()
	p.Hint()
	r.awaitBundle(commit)
}
