package merge

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/compat/py"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/testing/conformance"
)

// intendedDifferences has our verdict, where it is not qontract-reconcile's on purpose.
var intendedDifferences = map[string]bool{
	// args are exact.
	"scalar-list-reordered": false,
	"scalar-list-prepended": false,
	// What a controller adds to a keyed list stays, wherever it stands.
	"list-item-prepended-live":                true,
	"serviceaccount-dockercfg-injected-first": true,
}

func TestConformanceUnchanged(t *testing.T) {
	var file struct {
		Cases []struct {
			Name, Fault      string
			Current          manifest.Live
			Desired          json.RawMessage
			Unchanged, Error bool
		}
	}
	conformance.Load(t, "unchanged.json", &file)
	require.NotEmpty(t, file.Cases)
	for _, c := range file.Cases {
		t.Run(c.Name, func(t *testing.T) {
			desired, err := py.ParseJSON(c.Desired)
			require.NoError(t, err)
			want, err := manifest.New(desired.(*py.Dict), c.Name)
			require.NoError(t, err)

			unchanged, err := testStamp.Bears(c.Current, want)
			if c.Error && c.Fault == "" {
				require.Error(t, err)
				return
			}
			require.NoError(t, err)
			body, err := want.WithRestarts(c.Current).Stamped(testStamp, time.Now())
			require.NoError(t, err)
			unchanged = unchanged && Satisfies(c.Current, body)
			if intended, differs := intendedDifferences[c.Name]; differs {
				require.NotEqual(t, intended, c.Unchanged, "it is no difference")
				c.Unchanged = intended
			}
			verdict, known := map[string]bool{
				"":                                  c.Unchanged,
				"rewrites on every run":             true,
				"misses real drift":                 false,
				"aborts the run":                    false, // on a stamp or a field that the live object lacks
				"rewrites once after every restart": false, // kept, or hashes would differ at take-over
			}[c.Fault]
			require.True(t, known, "unknown fault %q", c.Fault)
			assert.Equal(t, verdict, unchanged)
		})
	}
}
