package manifest

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/compat/py"
	"qfleet/internal/testing/conformance"
)

// onlyKubernetesAccepts names the recorded cases that qontract-reconcile refuses and kubectl applies.
var onlyKubernetesAccepts = []string{
	"anchor-redefined", "equals-sign", "tab-after-colon", "tab-trailing", "question-mark-in-flow", "trailing-separator", "json-with-tabs",
	"error-labels-null", "error-role-without-rules", "error-rolebinding-without-subjects",
}

func TestConformanceYAML(t *testing.T) {
	var file struct {
		Cases []struct{ Name, Text, JSON, SHA256Sum, Stage, Error string }
	}
	conformance.Load(t, "yaml.json", &file)
	require.NotEmpty(t, file.Cases)
	for _, c := range file.Cases {
		t.Run(c.Name, func(t *testing.T) {
			if strings.Contains(c.Error, "Circular reference") {
				c.Stage = "parse" // aliases become copies, so a cycle shows at once
			}
			sent, hash, stage, err := send(c.Text)
			if slices.Contains(onlyKubernetesAccepts, c.Name) {
				require.NoError(t, err)
				return
			}
			require.Equal(t, c.Stage, stage, "error: %v", err)
			assert.Equal(t, c.JSON, sent)
			assert.Equal(t, c.SHA256Sum, hash)
		})
	}
}

// send takes a resource file as far as it goes, and names the stage that fails.
func send(text string) (sent, hash, stage string, err error) {
	if _, err := py.ParseManifest([]byte(text)); err != nil {
		return "", "", "parse", err
	}
	o, err := load(text)
	if err != nil {
		return "", "", "resource", err
	}
	if hash, err = o.Hash(); err != nil {
		return "", "", "serialize", err
	}
	encoded, err := py.MarshalJSON(o.Body)
	if err != nil {
		return "", "", "serialize", err
	}
	return string(encoded), hash, "", nil
}

func TestConformanceHashes(t *testing.T) {
	var file struct {
		Cases []struct {
			Name, Manifest, Canonical, SHA256Sum string
			Error                                bool
		}
	}
	conformance.Load(t, "hashes.json", &file)
	require.NotEmpty(t, file.Cases)
	for _, c := range file.Cases {
		t.Run(c.Name, func(t *testing.T) {
			o, err := load(c.Manifest)
			if c.Error {
				if err == nil {
					_, err = o.Hash()
				}
				require.Equal(t, slices.Contains(onlyKubernetesAccepts, c.Name), err == nil, "error: %v", err)
				return
			}
			require.NoError(t, err)
			before := py.Repr(o.Body)

			canonical, err := o.Canonical()
			require.NoError(t, err)
			assert.Equal(t, c.Canonical, string(canonical))
			hash, err := o.Hash()
			require.NoError(t, err)
			assert.Equal(t, c.SHA256Sum, hash)
			assert.Equal(t, before, py.Repr(o.Body), "the body was changed")
		})
	}
}
