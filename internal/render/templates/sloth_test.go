package templates

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/compat/py"
	"qfleet/internal/core/fault"
)

const sloDocumentJSON = `{"doc": {"app": {"name": "web-shop"}, "slos": [
 {"name": "skipped", "SLIErrorQuery": null},
 {"name": "up", "SLOTarget": 0.999, "SLOTargetUnit": "percent_0_1", "SLIErrorQuery": "e[{{window}}]", "SLITotalQuery": "t",
  "SLODetails": "https://example.com/up", "dashboard": null}]}}`

// fakeSloth puts a shell script first on the PATH, and returns its directory.
func fakeSloth(t *testing.T, script string) string {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "sloth"), []byte("#!/bin/sh\n"+script), 0o700))
	t.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
	return dir
}

func TestSlothAlerts(t *testing.T) {
	dir := fakeSloth(t, `test "$1 $2 $4" = "generate -i -o" && cp "$3" "${0%/*}/spec" && cp testdata/sloth-output.yml "$5"`)
	got, err := render(t, nil, "{{ sloth_alerts(doc) }}", sloDocumentJSON)
	require.NoError(t, err)
	// Recorded from qontract-reconcile, given the same output of sloth.
	want, err := os.ReadFile("testdata/sloth-rules.yml")
	require.NoError(t, err)
	assert.Equal(t, string(want), got.Text)

	text, err := os.ReadFile(filepath.Join(dir, "spec"))
	require.NoError(t, err)
	spec, err := py.ParseYAML(text)
	require.NoError(t, err)
	asJSON, err := py.MarshalJSON(spec)
	require.NoError(t, err)
	assert.JSONEq(t, `{"version": "prometheus/v1", "service": "web-shop", "slos": [{
		"name": "up", "objective": 99.9, "description": "up SLO for web-shop",
		"sli": {"events": {"error_query": "e[{{.window}}]", "total_query": "t"}},
		"alerting": {"name": "Web-ShopUp",
			"annotations": {"summary": "High error rate on web-shop up", "message": "High error rate on web-shop up",
				"runbook": "https://example.com/up", "dashboard": null},
			"page_alert": {"labels": {"severity": "critical", "service": "web-shop", "slo": "up"}},
			"ticket_alert": {"labels": {"severity": "high", "service": "web-shop", "slo": "up"}}}}]}`, string(asJSON))
}

func TestSlothFailures(t *testing.T) {
	fails := func(text, want string) {
		t.Helper()
		_, err := render(t, newWorld(), text, sloDocumentJSON)
		require.ErrorContains(t, err, want)
		assert.True(t, fault.Is(err, fault.Permanent), err)
	}
	fakeSloth(t, "echo invalid >&2; echo objective; exit 1")
	fails("{{ sloth_alerts(doc) }}", "invalid objective")
	fails("{{ sloth_alerts(doc, vault('kv/app', 'k')) }}", withheld)
	fails("{{ sloth_alerts({}) }}", "has no SLOs")
	fails("{{ sloth_alerts(dict(doc, slos=doc.slos[:1])) }}", "no SLO has both")

	fakeSloth(t, `echo 'groups: [{name: a}]' > "$5"`)
	fails("{{ sloth_alerts(doc) }}", "not implemented")

	t.Setenv("PATH", t.TempDir())
	fails("{{ sloth_alerts(doc) }}", "needs the program 'sloth'")
}
