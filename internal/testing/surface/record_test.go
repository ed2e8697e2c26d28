//go:build record

package surface

import (
	"testing"

	"github.com/stretchr/testify/require"

	"qfleet/internal/testing/release"
)

func TestRecordSources(t *testing.T) {
	r := release.Record(t)
	source, err := Load(r.Checkout)
	require.NoError(t, err)
	routes, err := source.Routes()
	require.NoError(t, err)
	values, err := Chart(r.Checkout)
	require.NoError(t, err)

	r.WriteLines(t, goAPIFile, source.GoAPI())
	r.WriteLines(t, jsonFile, source.JSON())
	r.WriteLines(t, routesFile, routes)
	r.WriteLines(t, chartFile, values)
}
