package external

import (
	"testing"

	"qfleet/internal/testing/release"
)

func TestEachReleasesCheckpointsOpen(t *testing.T) {
	release.OpensCheckpoints[checkpoint](t, name)
	release.OpensCheckpoints[seenOutputs](t, syncName)
}
