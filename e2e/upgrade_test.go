package e2e

import (
	"archive/zip"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/core/spec"
	view "qfleet/internal/operator/fleet"
	"qfleet/messages"
)

var writeStore = flag.String("write-store", "", "only write this version's store to the `file`, such as testdata/stores/format-2.zip")

var largeValue = strings.Repeat("stored as a blob ", 400)

// declareStored is the estate of the stores in testdata. The second of their commits drops the ConfigMaps "extra".
func (w *world) declareStored(extra ...string) {
	for i := range 3 {
		w.Resources("east", fmt.Sprint("stored-", i), "ConfigMap", append([]string{configMap("stays", 1)}, extra...)...)
	}
	w.Resources("east", "stored-large", "ConfigMap", configMap("large", largeValue))
	w.Resources("east", "stored-broken", "ConfigMap", "broken: [")
}

func (w *world) writeStore(path string) {
	dir := w.t.TempDir()
	w.declareStored(configMap("extra", 1))
	up := w.up("--data-dir", dir, "--deletion-budget", "1")
	up.verdict(1, up.status().Bundle.Commit)
	up.ask(0, "pause", "east/stored-large", "--reason", "kept through upgrades")
	w.declareStored()
	up.blocked(w.pushed(up), 2)
	up.stop()

	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o644)
	require.NoError(w.t, err, "a release's store is never replaced")
	archive := zip.NewWriter(file)
	require.NoError(w.t, archive.AddFS(os.DirFS(dir)))
	require.NoError(w.t, archive.Close())
	require.NoError(w.t, file.Close())
}

func TestAStoreOfTheFirstReleaseOpensWhole(t *testing.T) {
	w, dir, quiet := newWorld(t), t.TempDir(), slog.New(slog.DiscardHandler)
	if *writeStore != "" {
		w.writeStore(*writeStore)
		return
	}
	archive, err := zip.OpenReader("testdata/stores/format-1.zip")
	require.NoError(t, err)
	defer archive.Close()
	require.NoError(t, os.CopyFS(dir, archive))
	server, err := messages.StartServer(messages.ServerConfig{Dir: dir, Listen: "127.0.0.1:0", Log: quiet})
	require.NoError(t, err)
	t.Cleanup(server.Stop)
	q, err := messages.Connect(t.Context(), messages.Config{Server: server, Log: quiet})
	require.NoError(t, err)
	t.Cleanup(q.Close)

	first, second := strings.Repeat("00001", 8), strings.Repeat("00002", 8)
	status, err := view.New(q, quiet).Status(t.Context())
	require.NoError(t, err)
	assert.Equal(t, second, status.Bundle.Commit)
	assert.Equal(t, []int{5, 7, 2, 1, 2}, []int{status.Targets, status.Steps[messages.Done], status.Steps[messages.Waiting], status.Steps[messages.Dead], status.HeldDeletions})
	verdict, err := view.New(q, quiet).Verdict(t.Context(), first, time.Time{})
	require.NoError(t, err)
	assert.Equal(t, 4, verdict.Done)
	assert.Contains(t, verdict.Behind[0].Error, "resources/east/stored-broken/0.yml")
	large, err := q.Spec(t.Context(), spec.NamespaceTarget("east", "stored-large"))
	require.NoError(t, err)
	blob, err := q.Blob(t.Context(), large.Blobs()[0])
	require.NoError(t, err)
	assert.Contains(t, string(blob), largeValue)

	t.Log("a fleet goes on from it, with its pause and its hold")
	w.declareStored(configMap("extra", 1))
	w.once(1)
	w.declareStored()
	w.CommitAt("c0ffee", time.Unix(1_800_000_000, 0))
	f := &fleet{world: w, queue: q, nats: server.URL()}
	f.producer = f.addProducer("--deletion-budget", "1")
	assert.EqualValues(t, 3, f.producer.await("bundle accepted")["number"])
	f.addWorker()
	f.producer.verdict(1, "c0ffee")
	now := f.producer.status()
	assert.Equal(t, "kept through upgrades", now.Pauses[0].Reason)
	assert.Equal(t, []view.Held{{Commit: second, Deletions: 2, Steps: 2}}, now.Holds)
	f.producer.ask(0, "approve", "--commit", second)
	f.producer.verdict(0, second)
	for i := range 3 {
		assert.Empty(t, w.east.value(fmt.Sprint("stored-", i), "extra"))
	}
}
