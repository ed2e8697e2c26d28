package e2e

import (
	"archive/zip"
	"encoding/json"
	"log/slog"
	"os"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/testing/release"
	"qfleet/internal/testing/surface"
	"qfleet/internal/testing/testenv"
	"qfleet/internal/testing/testsite"
	"qfleet/messages"
)

func TestEachReleasesCommandsAndFlagsStand(t *testing.T) {
	t.Parallel()
	today := surface.Commands(help(t))
	release.Each(t, func(t *testing.T, r release.Release) { r.Keeps(t, commandsFile, today) })
}

func TestAnUpgradeFromEachReleaseWritesNothing(t *testing.T) {
	t.Parallel()
	release.Each(t, func(t *testing.T, r release.Release) {
		s := newReleaseSite(t, r, fromYAML[outside](t, string(r.Read(t, outsideFile))))
		secrets, _ := s.secrets("kv2/")
		dir := unzipped(t, r.Path(storeFile))
		left := readStore(t, dir)
		require.NotEmpty(t, left.steps)

		t.Log("today's build goes on from the store, with a later commit of the same files")
		s.estate.Checkout(t, s.Checkout, "checkout")
		s.CommitAt("1a7e", afterRecording)
		up, nats := s.upOn(dir)
		up.await("bundle accepted", "commit", "1a7e")
		q := connect(t, messages.Config{URL: nats})
		up.ask(0, "resume", "--all")
		resyncAll(up, q)
		resyncAll(up, q)

		assert.Empty(t, s.writes())
		assert.Empty(t, up.records("action"))
		after, _ := s.secrets("kv2/")
		assert.Equal(t, secrets, after)
		now := snapshotOf(t, q, nats)
		assert.Equal(t, left.specs, now.specs)
		assert.Equal(t, left.steps, now.steps)

		t.Log("it applies the next change, and has the release's metrics")
		r.Keeps(t, metricsFile, surface.Metrics(s.changeAndScrape(up)))
	})
}

func unzipped(t *testing.T, path string) (dir string) {
	archive, err := zip.OpenReader(path)
	require.NoError(t, err)
	defer archive.Close()
	dir = t.TempDir()
	require.NoError(t, os.CopyFS(dir, archive))
	return dir
}

func connect(t *testing.T, cfg messages.Config) *messages.Queue {
	cfg.Log = slog.New(slog.DiscardHandler)
	q, err := messages.Connect(t.Context(), cfg)
	require.NoError(t, err)
	t.Cleanup(q.Close)
	return q
}

// resyncAll returns when every step has run again.
func resyncAll(up *process, q *messages.Queue) {
	up.t.Helper()
	since := time.Now()
	up.ask(0, "resync", "--full")
	testenv.Eventually(up.t, "every step to run", func() bool {
		states, err := q.States(up.t.Context())
		require.NoError(up.t, err)
		for _, state := range states {
			for _, step := range state.Steps {
				if step.Running || step.Ran.Before(since) {
					return false
				}
			}
		}
		return true
	})
}

// snapshot is what an upgrade must leave as it is.
type snapshot struct {
	// specs has the stored bytes, by key.
	specs map[string]string
	// steps has them by TARGET#STEP.
	steps map[string]stepSnapshot
}

type stepSnapshot struct {
	Phase       messages.Phase
	Fingerprint string
	Applied     uint64
	Checkpoint  string
}

// Each run of a deploy notes when it asked Git.
var polled = regexp.MustCompile(`"polled":"[^"]*"`)

func readStore(t *testing.T, dir string) snapshot {
	server, err := messages.StartServer(messages.ServerConfig{Dir: dir, Listen: "127.0.0.1:0", Log: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	defer server.Stop()
	q := connect(t, messages.Config{Server: server})
	defer q.Close()
	return snapshotOf(t, q, server.URL())
}

func snapshotOf(t *testing.T, q *messages.Queue, nats string) snapshot {
	states, err := q.States(t.Context())
	require.NoError(t, err)
	s := snapshot{specs: bucketOf(t, nats, "qfleet-spec"), steps: map[string]stepSnapshot{}}
	for target, state := range states {
		for name, step := range state.Steps {
			s.steps[target.String()+"#"+name] = stepSnapshot{
				Phase: step.Phase, Fingerprint: step.Fingerprint, Applied: step.Applied, Checkpoint: polled.ReplaceAllString(string(step.Memo), ""),
			}
		}
	}
	return s
}

// bucketOf reads a bucket as it is stored.
func bucketOf(t *testing.T, nats, name string) map[string]string {
	bucket, err := testsite.JetStream(t, nats).KeyValue(t.Context(), name)
	require.NoError(t, err)
	keys, err := bucket.Keys(t.Context())
	require.NoError(t, err)
	records := map[string]string{}
	for _, key := range keys {
		entry, err := bucket.Get(t.Context(), key)
		require.NoError(t, err)
		require.True(t, json.Valid(entry.Value()), key)
		records[key] = string(entry.Value())
	}
	return records
}
