package all_test

import (
	"encoding/json"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/integrations/all"
	"qfleet/internal/bundle/compile"
	"qfleet/internal/bundle/source"
	"qfleet/internal/core/spec"
	"qfleet/internal/testing/release"
	"qfleet/internal/testing/testsite"
)

// compiled returns today's specs of a release's estate, by target.
func compiled(t *testing.T, r release.Release) map[string]*spec.Spec {
	estate, site := r.Estate(t), testsite.New(t)
	estate.Checkout(t, site.Checkout, "checkout", "more")
	site.Commit()
	bundles, err := source.Open(site.Bundle, source.Options{})
	require.NoError(t, err)
	snapshot, err := bundles.Latest(t.Context())
	require.NoError(t, err)
	selected, err := all.List().Select(all.Default(), estate.Options())
	require.NoError(t, err)
	result, err := compile.Compile(t.Context(), snapshot, selected, nil)
	require.NoError(t, err)
	require.Empty(t, result.Problems)

	specs := map[string]*spec.Spec{}
	for target, s := range result.Specs {
		specs[target.String()] = s
	}
	return specs
}

func opened(t *testing.T, stored string) (s *spec.Spec) {
	require.NoError(t, json.Unmarshal([]byte(stored), &s))
	return s
}

// assertStoredAs compares bytes, since fingerprints and saas sums are hashes of those.
func assertStoredAs(t *testing.T, stored string, s *spec.Spec) {
	t.Helper()
	want, err := json.MarshalIndent(json.RawMessage(stored), "", " ")
	require.NoError(t, err)
	got, err := json.MarshalIndent(s, "", " ")
	require.NoError(t, err)
	assert.Equal(t, string(want), string(got), "the spec of %s", s.Target)
}

// A changed fingerprint runs its step again at upgrade, and a changed saas sum deploys again.
func TestEachReleasesEstateGetsTheSameSpecsFingerprintsAndSums(t *testing.T) {
	release.Each(t, func(t *testing.T, r release.Release) {
		pinned, today := r.Records(t, release.Specs), compiled(t, r)
		require.Equal(t, slices.Sorted(maps.Keys(pinned)), slices.Sorted(maps.Keys(today)))
		for target, stored := range pinned {
			was := opened(t, stored)
			// Without a previous spec, each fingerprint is computed anew.
			_, err := today[target].Seal(nil, was.Parts[0].Since)
			require.NoError(t, err)
			assertStoredAs(t, stored, today[target])
		}
	})
}

func TestEachReleasesSpecsOpenWhole(t *testing.T) {
	release.Each(t, func(t *testing.T, r release.Release) {
		used := map[string]bool{}
		for _, stored := range r.Records(t, release.Specs) {
			was := opened(t, stored)
			assertStoredAs(t, stored, was)
			for _, part := range was.Parts {
				used[part.Integration] = used[part.Integration] || !part.Idle()
			}
		}
		for _, name := range all.Default() {
			assert.True(t, used[name], "the estate does not use %s", name)
		}
	})
}

func TestEachReleasesIntegrationsAndOptionsStand(t *testing.T) {
	today := all.List().Names()
	for _, integration := range all.List() {
		for _, option := range integration.Options {
			today = append(today, integration.Name+"."+option.Name)
		}
	}
	release.Each(t, func(t *testing.T, r release.Release) { r.Keeps(t, release.Options, today) })
}
