package clusterbots

import (
	"testing"

	"qfleet/internal/testing/release"
)

func TestEachReleasesCheckpointsOpen(t *testing.T) {
	release.OpensCheckpoints[sent](t, name)
}
