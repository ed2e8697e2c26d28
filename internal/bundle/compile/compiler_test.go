package compile_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/integrations/all"
	"qfleet/internal/bundle/compile"
	"qfleet/internal/bundle/lastgood"
	"qfleet/internal/bundle/source"
	"qfleet/internal/core/spec"
	"qfleet/internal/testing/bundleserver"
	"qfleet/internal/testing/testsite"
)

var seeds = flag.Uint64("seeds", 2, "how many random histories to compile")

// history compiles each commit of a site, both incrementally and in full.
type history struct {
	t      *testing.T
	site   *testsite.Site
	server *bundleserver.Server
	source *source.Source
	list   []compile.Integration
	// queries counts those that the server has had, and noDiff has it refuse /diff.
	queries atomic.Int64
	noDiff  atomic.Bool

	compiler    *compile.Compiler
	quick, full map[spec.Target]*spec.Spec
	number      uint64
	// The full passes get the last good files as a new leader would.
	archive  *lastgood.Archive
	contents map[string][]byte
}

func newHistory(t *testing.T, site *testsite.Site, served bool) *history {
	f := &history{t: t, site: site, server: bundleserver.New(), contents: map[string][]byte{}}
	location := site.Bundle
	if served {
		listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost {
				f.queries.Add(1)
			}
			if f.noDiff.Load() && strings.HasPrefix(r.URL.Path, "/diff/") {
				http.NotFound(w, r)
				return
			}
			f.server.ServeHTTP(w, r)
		}))
		t.Cleanup(listener.Close)
		location = listener.URL
	}
	site.Commit()
	var err error
	f.source, err = source.Open(location, source.Options{})
	require.NoError(t, err)
	f.list, err = all.List().Select(nil, nil)
	require.NoError(t, err)
	f.compiler = compile.NewCompiler(f.list, nil)
	return f
}

// commit requires both ways to agree. It returns the incremental result, and the queries that it took.
func (f *history) commit(what string) (*compile.Result, int64) {
	t := f.t
	f.number++
	_, err := f.server.Load(f.site.CommitAt(fmt.Sprint(f.number), time.Now()))
	require.NoError(t, err)
	snapshot, err := f.source.Latest(t.Context())
	require.NoError(t, err)

	full, err := compile.NewCompiler(f.list, f.unpacked()).Compile(t.Context(), snapshot, f.full)
	require.NoError(t, err, what)
	f.queries.Store(0)
	quick, err := f.compiler.Compile(t.Context(), snapshot, f.quick)
	require.NoError(t, err, what)
	f.pack(quick.Files)
	f.full, f.quick = f.seal(full, f.full), f.seal(quick, f.quick)

	require.Equal(t, full.Problems, quick.Problems, "commit %d: %s", f.number, what)
	require.Len(t, quick.Specs, len(full.Specs), "commit %d: %s", f.number, what)
	for target, want := range full.Specs {
		require.Equal(t, want, quick.Specs[target], "commit %d: %s", f.number, what)
		for _, sum := range want.Blobs() {
			if text, known := full.Blobs[sum]; known {
				require.Equal(t, text, quick.Blobs[sum])
			}
		}
	}
	return quick, f.queries.Load()
}

func (f *history) pack(files *lastgood.Files) {
	archive, contents, err := files.Pack(f.archive)
	require.NoError(f.t, err)
	f.archive = archive
	maps.Copy(f.contents, contents)
}

func (f *history) unpacked() *lastgood.Files {
	if f.archive == nil {
		return nil
	}
	archive, err := lastgood.Unpack(f.archive.Sum, func(sum string) ([]byte, error) { return f.contents[sum], nil })
	require.NoError(f.t, err)
	return archive.Files()
}

func (f *history) seal(e *compile.Result, previous map[spec.Target]*spec.Spec) map[spec.Target]*spec.Spec {
	for target, s := range e.Specs {
		if s != previous[target] {
			_, err := s.Seal(previous[target], spec.Origin{Number: f.number})
			require.NoError(f.t, err)
		}
	}
	return e.Specs
}

func TestAnIncrementalPassEqualsAFullOne(t *testing.T) {
	for seed := range *seeds {
		for _, served := range []bool{false, true} {
			t.Run(fmt.Sprintf("seed=%d,served=%t", seed, served), func(t *testing.T) {
				t.Parallel()
				site := testsite.New(t)
				e := &editor{Rand: rand.New(rand.NewPCG(seed, 1)), site: site, mistyped: !served && seed%2 == 1, files: map[string]map[string]string{}}
				e.mend()
				for n := range resourcePool - 2 {
					e.createResource(n)
				}
				f := newHistory(t, site, served)
				const commits = 150
				incremental, sound := 0, 0
				for range commits {
					var edits []string
					for range 1 + e.IntN(5)/3 {
						edits = append(edits, e.edit())
					}
					if result, _ := f.commit(strings.Join(edits, "; ")); result.Incremental {
						incremental++
						sound += 1 - min(1, len(result.Problems))
					}
				}
				t.Logf("%d incremental passes, %d without a broken file", incremental, sound)
				assert.Greater(t, incremental, commits/5, "the test must not be of full passes alone")
			})
		}
	}
}

func TestOneChangeIsOneSpecAndTwoQueries(t *testing.T) {
	site := newSite(t)
	for i := range 20 {
		site.Resources("east", fmt.Sprint("n", i), "ConfigMap", testsite.ConfigMap("a", 0))
	}
	f := newHistory(t, site, true)
	first, _ := f.commit("the first")
	assert.False(t, first.Incremental)

	site.Write("resources/east/n7/0.yml", testsite.ConfigMap("a", 1))
	second, queries := f.commit("one resource")
	assert.EqualValues(t, 2, queries, "the settings, and one namespace")
	for target, s := range second.Specs {
		assert.Equal(t, target.Namespace() != "n7", s == first.Specs[target], target)
	}

	f.noDiff.Store(true)
	site.Write("resources/east/n7/0.yml", testsite.ConfigMap("a", 2))
	third, _ := f.commit("a replica that lacks the earlier bundle")
	assert.False(t, third.Incremental)
}

func TestChangesThatNoItemNames(t *testing.T) {
	site := newSite(t)
	site.Namespace("east", "web", "managedRoles: true")
	site.Namespace("east", "other", "description: a")
	site.Write("data/role.yml", "$schema: /access/role-1.yml", "access: [{namespace: {$ref: /namespaces/east/web.yml}, role: view}]")
	f := newHistory(t, site, false)
	before, _ := f.commit("the first")

	site.Write("data/user.yml", "$schema: /access/user-1.yml", "org_username: a", "github_username: a", "roles: [{$ref: /role.yml}]")
	after, _ := f.commit("a role's first user")
	assert.NotEqual(t, before.Specs[web], after.Specs[web])

	site.Namespace("east", "web", "labels: {$ref: /namespaces/east/other.yml}")
	before, _ = f.commit("a whole file as JSON")
	site.Namespace("east", "other", "description: b")
	after, _ = f.commit("a change to that file")
	assert.NotEqual(t, before.Specs[web], after.Specs[web])
}
