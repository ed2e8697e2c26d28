package machinepools

import (
	"testing"
	"time"

	"qfleet/internal/testing/release"
)

func TestEachReleasesCheckpointsOpen(t *testing.T) {
	release.OpensCheckpoints[map[string]time.Time](t, Integration.Name)
}
