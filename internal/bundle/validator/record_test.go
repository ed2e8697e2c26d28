//go:build record

package validator_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"qfleet/internal/bundle/bundler"
)

// TestRecord needs qontract-bundler and qontract-validator on the PATH. What -run leaves out
// stays as it is recorded, and so do the revisions, which are edited by hand.
func TestRecord(t *testing.T) {
	r := recorded(t)
	r.Zoo = record(t, zooSlips, zoo, r.Zoo)
	r.Estate = record(t, estateSlips, estate, r.Estate)
	text, err := realBundle(estate(t))
	require.NoError(t, err)
	r.EstateSHA = fmt.Sprintf("%x", sha256.Sum256(text))

	text, err = json.MarshalIndent(r, "", " ")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(recordingFile, append(text, '\n'), 0o644))

	text, err = realBundle(zoo(t))
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(zooBundleFile, text, 0o644))
}

func record(t *testing.T, slips []slip, write func(testing.TB, ...edit) string, before map[string]verdict) map[string]verdict {
	verdicts := map[string]verdict{}
	for _, s := range slips {
		if v, ok := before[s.name]; ok {
			verdicts[s.name] = v
		}
		t.Run(s.name, func(t *testing.T) { verdicts[s.name] = realVerdict(t, write(t, s.edits...)) })
	}
	return verdicts
}

func realBundle(dir string) ([]byte, error) {
	cmd := exec.Command("qontract-bundler", "schemas", typesFile, "data", "resources", "c0ffee", "1700000000")
	cmd.Dir = dir
	return cmd.Output()
}

func realVerdict(t *testing.T, dir string) verdict {
	v := verdict{Errors: map[string][]string{}}
	text, err := realBundle(dir)
	require.NotErrorIs(t, err, exec.ErrNotFound)
	if err != nil {
		v.Crashed = append(v.Crashed, "qontract-bundler")
		checkout := site(t, dir)
		if bundler.Refusals(bundler.Input{Files: checkout.Bundle(), JSONSchemas: checkout.JSONSchemas()}) != nil {
			return v
		}
		text = bundleOf(t, checkout)
	}
	out, err := exec.Command("qontract-validator", "--only-errors", saved(t, text)).Output()
	require.NotErrorIs(t, err, exec.ErrNotFound)
	var results []struct {
		Filename string
		Result   struct{ Reason, Error string }
	}
	if json.Unmarshal(out, &results) != nil {
		v.Crashed = append(v.Crashed, "qontract-validator")
	}
	for _, r := range results {
		paths := []string{r.Filename}
		if _, all, ok := strings.Cut(r.Result.Error, " is repeated: "); ok {
			paths = strings.Split(all, ", ")
		}
		for _, path := range paths {
			if file := fileOf(dir, path); !slices.Contains(v.Errors[file], r.Result.Reason) {
				v.Errors[file] = append(v.Errors[file], r.Result.Reason)
			}
		}
	}
	return v
}

// fileOf adds the directory, which qontract-validator does not name.
func fileOf(dir, path string) string {
	for _, top := range []string{"data", "resources", "schemas"} {
		if _, err := os.Stat(filepath.Join(dir, top, path)); err == nil {
			return top + path
		}
	}
	return path
}
