package surface

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"qfleet/internal/testing/localcluster"
	"qfleet/internal/testing/release"
)

const (
	goAPIFile  = "go-api.txt"
	jsonFile   = "json.txt"
	routesFile = "routes.txt"
	chartFile  = "chart.txt"
)

var loadToday = sync.OnceValues(func() (*Source, error) { return Load(localcluster.Root()) })

func today(t *testing.T) *Source {
	source, err := loadToday()
	require.NoError(t, err)
	return source
}

func TestEachReleasesGoAPIStands(t *testing.T) {
	release.Each(t, func(t *testing.T, r release.Release) {
		r.Report(t, goAPIFile, APIBreaks(r.Lines(t, goAPIFile), today(t).GoAPI()))
	})
}

func TestEachReleasesJSONFieldsStand(t *testing.T) {
	release.Each(t, func(t *testing.T, r release.Release) {
		r.Report(t, jsonFile, JSONBreaks(r.Lines(t, jsonFile), today(t).JSON()))
	})
}

func TestEachReleasesRoutesStand(t *testing.T) {
	routes, err := today(t).Routes()
	require.NoError(t, err)
	release.Each(t, func(t *testing.T, r release.Release) { r.Keeps(t, routesFile, routes) })
}

func TestEachReleasesChartValuesStand(t *testing.T) {
	values, err := Chart(localcluster.Root())
	require.NoError(t, err)
	release.Each(t, func(t *testing.T, r release.Release) { r.Keeps(t, chartFile, values) })
}
