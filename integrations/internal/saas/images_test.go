package saas

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/compat/py"
)

func TestImagesIn(t *testing.T) {
	body, err := py.ParseYAML([]byte(`spec: {containers: [{image: pod}], image: own, jobs: [{podSpec: {image: clowd}}, {}],
  template: {spec: {containers: [{image: ' '}, {}]}}, jobTemplate: {spec: {template: {spec: {initContainers: [{image: init}]}}}}}`))
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{"pod", "own", "clowd", "init"}, imagesIn(body.(*py.Dict)))
}
