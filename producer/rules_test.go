package producer

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"qfleet/internal/bundle/source"
	"qfleet/internal/core/spec"
	"qfleet/messages"
)

func TestWhichBundlesAreOlder(t *testing.T) {
	noon := time.Unix(1_800_000_000, 0)
	newest := messages.Bundle{Origin: spec.Origin{Time: noon}, SHA: "newest", Passed: []string{"passed"}}
	for name, c := range map[string]struct {
		snapshot source.Snapshot
		older    bool
	}{
		"an earlier commit":              {source.Snapshot{SHA: "a", Time: noon.Add(-time.Second)}, true},
		"a later commit":                 {source.Snapshot{SHA: "a", Time: noon.Add(time.Second)}, false},
		"the same bundle":                {source.Snapshot{SHA: "newest", Time: noon}, false},
		"a new one of the same second":   {source.Snapshot{SHA: "a", Time: noon}, false},
		"a passed one of that second":    {source.Snapshot{SHA: "passed", Time: noon}, true},
		"a checkout":                     {source.Snapshot{SHA: "passed", Checkout: true}, false},
		"a bundle without a commit time": {source.Snapshot{SHA: "a"}, true},
	} {
		assert.Equal(t, c.older, isOlder(&c.snapshot, newest), name)
		assert.False(t, isOlder(&c.snapshot, messages.Bundle{}), "%s, as the first", name)
	}
}

func TestWhenTheSourceIsFetchedFromAgain(t *testing.T) {
	const found, failed = true, true
	b := fetchBackoff{}
	b.triggered()
	assert.Zero(t, b.nextDelay(!found, !failed), "a file shows a new bundle at once")
	assert.Equal(t, 250*time.Millisecond, b.nextDelay(!found, failed))
	assert.Equal(t, 500*time.Millisecond, b.nextDelay(found, failed))
	for range 10 {
		b.nextDelay(!found, failed)
	}
	assert.Equal(t, 30*time.Second, b.nextDelay(!found, failed), "failures are retried for ever")
	assert.Zero(t, b.nextDelay(found, !failed))

	b = fetchBackoff{sourceLags: true}
	b.triggered()
	var waited time.Duration
	for range 20 {
		waited += b.nextDelay(!found, !failed)
	}
	assert.Equal(t, 61750*time.Millisecond, waited, "a replica gets about a minute to catch up")
	b.triggered()
	assert.Zero(t, b.nextDelay(found, !failed))
}
