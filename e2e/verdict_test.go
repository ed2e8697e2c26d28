package e2e

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/engine/status"
	"qfleet/internal/testing/testenv"
)

func TestAVerdictIsAboutItsOwnCommit(t *testing.T) {
	w := newWorld(t)
	w.Resources("east", w.ns, "ConfigMap", configMap("a", 0))
	up := w.up()
	first := up.status().Bundle.Commit
	up.verdict(0, first)

	w.Resources("east", w.ns, "ConfigMap", "broken: [")
	broken := w.pushed(up)
	up.verdict(1, broken)
	up.verdict(0, first)

	w.Namespace("east", w.ns+"other")
	assert.Equal(t, 1, up.verdict(0, w.pushed(up)).Targets)
	idle := w.pushed(up)
	assert.Zero(t, up.verdict(0, idle).Targets)

	t.Log("a file that cannot be read fails the commit, until it is mended")
	w.Namespace("east", w.ns+"other", "cluster: {$ref: /typo.yml}")
	unreadable := w.pushed(up)
	assert.Contains(t, up.verdict(1, unreadable).Problems[0].Error, "/typo.yml")
	assert.Contains(t, up.ask(0, "status").stdout, "/typo.yml")
	w.Namespace("east", w.ns+"other")
	for i := range 12 { // More changes than a part remembers.
		w.Resources("east", w.ns, "ConfigMap", configMap("a", i))
		up.verdict(0, w.pushed(up))
	}
	up.verdict(0, unreadable)
	up.verdict(0, broken)
	assert.Zero(t, up.verdict(0, idle).Targets)

	w.Remove("data/settings.yml")
	assert.Contains(t, up.verdict(1, w.pushed(up)).SourceError, "no settings file")
	up.ask(2, "status", "--wait", "--commit", "")
}

func TestAVerdictWaitsForItsCommitAndKnowsAnOvertakenOne(t *testing.T) {
	w := newWorld(t)
	up := w.up()
	noon := time.Unix(1_800_000_000, 0)
	assert.Equal(t, status.Unseen, up.verdict(3, "c0ffee", "--timeout", "100ms", "--commit-time", fmt.Sprint(noon.Unix())).Outcome)

	waiting := &process{t: t}
	cmd := command(t.Context(), []string{"status", "--server", up.url, "--wait", "--commit", "c0ffee", "--commit-time", noon.Format(time.RFC3339)})
	cmd.Stdout, cmd.Stderr = waiting, waiting
	require.NoError(t, cmd.Start())
	testenv.Eventually(t, "a line of progress", func() bool { return waiting.output() == "c0ffee has not been seen yet\n" })
	w.Resources("east", w.ns, "ConfigMap", configMap("a", 1))
	older := w.CommitAt("c0ffee", noon)
	w.CommitAt("decaf", noon.Add(time.Second))
	up.hook()
	require.NoError(t, cmd.Wait(), waiting.output())
	assert.Contains(t, waiting.output(), "c0ffee (in the bundle of decaf) is applied: 1 of 1 target done.")
	up.ask(3, "status", "--commit", "c0ffee")

	t.Log("one that comes late is refused, until the source has moved on")
	w.Publish(older)
	up.hook()
	assert.Contains(t, up.verdict(1, "c0ffee").SourceError, "c0ffee is older than the accepted decaf")
	assert.Contains(t, up.status().SourceError, "older")
	up.verdict(0, "c0ffee", "--commit-time", fmt.Sprint(noon.Unix()))
	w.CommitAt("facade", noon.Add(time.Minute))
	up.hook()
	up.verdict(0, "facade")
	assert.Equal(t, "facade", up.verdict(0, "c0ffee").Via)
	assert.Empty(t, up.status().SourceError)
}

func TestGoingBackOnPurpose(t *testing.T) {
	w := newWorld(t)
	w.Resources("east", w.ns, "ConfigMap", configMap("a", "old"))
	f := w.fleet(1)
	older, err := os.ReadFile(w.Bundle)
	require.NoError(t, err)
	w.Resources("east", w.ns, "ConfigMap", configMap("a", "new"))
	undone := w.pushed(f.producer)
	f.producer.verdict(0, undone)

	w.Publish(older)
	standby := f.addProducer()
	standby.hook()
	f.producer.await("ignoring an older bundle")
	standby.ask(0, "resync", "--accept-older")
	w.east.awaitValue(w.ns, "a", "old")
	assert.Equal(t, standby.status().Bundle.Commit, standby.verdict(1, undone).RolledBackTo)
}

func TestAVerdictFollowsAChangeThatAnUnreadableFileHeldUp(t *testing.T) {
	w := newWorld(t)
	w.Resources("east", w.ns, "ConfigMap", configMap("a", 0))
	up := w.up()
	w.Namespace("east", w.ns, "cluster: {$ref: /typo.yml}")
	unreadable := w.pushed(up)
	up.verdict(1, unreadable)

	w.Resources("east", w.ns, "ConfigMap", "broken: [")
	up.verdict(1, w.pushed(up))
	v := up.verdict(1, unreadable)
	assert.Empty(t, v.Problems)
	assert.Equal(t, 1, v.BehindTotal)
}
