package compile_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/testing/testsite"
)

func TestBrokenFilesAreNotReadAgain(t *testing.T) {
	site := newSite(t)
	site.Resources("east", "web", "ConfigMap", testsite.ConfigMap("a", 0))
	for i := range 30 {
		site.Namespace("east", fmt.Sprint("n", i), "cluster: {$ref: /west.yml}")
	}
	f := newHistory(t, site, true)
	first, _ := f.commit("the first")
	require.Len(t, first.Problems, 30)

	site.Write("resources/east/web/0.yml", testsite.ConfigMap("a", 1))
	second, queries := f.commit("one resource")
	assert.EqualValues(t, 2, queries, "the settings, and one namespace")
	assert.Equal(t, first.Problems, second.Problems)

	site.Write("data/west.yml", site.Read("data/clusters/east.yml"))
	site.Edit("data/west.yml", "name: east", "name: west")
	mended, _ := f.commit("the missing file")
	assert.Empty(t, mended.Problems)
}
