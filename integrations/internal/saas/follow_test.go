package saas

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"qfleet/integrations"
)

func TestHowANamespaceStands(t *testing.T) {
	type status = integrations.Fate
	applying := release{ID: "r"}
	pruning := release{ID: "r", Prune: true}
	for name, c := range map[string]struct {
		release  release
		progress progress
		status   status
		phase    phase
		moves    bool
	}{
		"never run":                 {applying, progress{}, status{}, notStarted, true},
		"paused":                    {applying, progress{}, status{Stopped: true}, notStarted, false},
		"failed in an old release":  {applying, progress{Release: "old"}, status{Failure: "no"}, notStarted, true},
		"failed before a replay":    {release{ID: "r", Replays: 1}, progress{Release: "r"}, status{Failure: "no"}, notStarted, true},
		"applying":                  {applying, progress{Release: "r"}, status{}, rollingOut, true},
		"failed":                    {applying, progress{Release: "r", Ready: true}, status{Failure: "no"}, failed, false},
		"waiting for the others":    {applying, progress{Release: "r", Ready: true}, status{}, ready, false},
		"about to prune":            {pruning, progress{Release: "r", Ready: true}, status{Held: true}, ready, true},
		"waiting for an approval":   {pruning, progress{Release: "r", Ready: true, Pruning: true}, status{Held: true}, ready, false},
		"a repair of drift failing": {pruning, progress{Release: "r", Finished: true}, status{Failure: "no"}, finished, false},
	} {
		assert.Equal(t, c.phase, phaseOf(&c.release, c.progress, c.status), name)
		assert.Equal(t, c.moves, movesByItself(&c.release, c.progress, c.status), name)
	}
}
