package saas

import (
	"testing"

	pinned "qfleet/internal/testing/release"
)

func TestEachReleasesCheckpointsOpen(t *testing.T) {
	pinned.OpensCheckpoints[checkpoint](t, name)
	pinned.OpensCheckpoints[progress](t, name+"/shop")
}
