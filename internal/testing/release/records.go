package release

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The files of records. A line is a key, a space, and the JSON as the release stored it.
const (
	// Specs has each spec of the whole estate, by target.
	Specs = "specs.txt"
	// Checkpoints has each step's checkpoint, by TARGET#STEP.
	Checkpoints = "checkpoints.txt"
)

// Options is the file of the integrations' names and, as INTEGRATION.NAME, their options.
const Options = "options.txt"

// Records returns a file of records, by key.
func (r Release) Records(t testing.TB, file string) map[string]string {
	t.Helper()
	records := map[string]string{}
	for _, line := range r.Lines(t, file) {
		key, text, _ := strings.Cut(line, " ")
		records[key] = text
	}
	return records
}

// OpensCheckpoints requires that T reads each release's checkpoints of a step,
// and writes them back as they were.
func OpensCheckpoints[T any](t *testing.T, step string) {
	t.Helper()
	Each(t, func(t *testing.T, r Release) {
		opened := 0
		for key, stored := range r.Records(t, Checkpoints) {
			if !strings.HasSuffix(key, "#"+step) {
				continue
			}
			var checkpoint T
			require.NoError(t, json.Unmarshal([]byte(stored), &checkpoint), key)
			written, err := json.Marshal(checkpoint)
			require.NoError(t, err)
			assert.Equal(t, stored, string(written), key)
			opened++
		}
		require.Positive(t, opened, "the release has no such checkpoint")
	})
}
