//go:build chaos

package e2e

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/testing/localcluster"
	"qfleet/internal/testing/testenv"
	"qfleet/internal/testing/testsite"
)

// smallDisk is a file system of its own, mounted where only a helper process sees it.
func smallDisk(t *testing.T) string {
	dir := t.TempDir()
	mount := []string{"--map-root-user", "--mount", "sh", "-c", `mount -t tmpfs -o size=16m none "$0" && touch "$0/ready" && exec sleep "$1"`, dir}
	if output, err := exec.Command("unshare", append(mount, "0")...).CombinedOutput(); err != nil {
		t.Skipf("this system does not let a user mount a tmpfs: %v: %s", err, output)
	}
	cmd := exec.Command("unshare", append(mount, "3600")...)
	holder, err := localcluster.StartCommand(cmd)
	require.NoError(t, err)
	t.Cleanup(holder.Kill)
	disk := fmt.Sprintf("/proc/%d/root%s", cmd.Process.Pid, dir)
	testenv.Eventually(t, "the mount", func() bool { return os.Remove(disk+"/ready") == nil })
	return disk
}

func TestChaosAFullDiskLosesNothing(t *testing.T) {
	w, disk := newWorld(t), smallDisk(t)
	w.spread(20, configMap("a", 1), configMap(w.ns, 1))
	up := w.up("--data-dir", disk+"/data")
	up.verdict(0, up.status().Bundle.Commit)
	up.ask(0, "pause", "east/"+w.nth(0), "--reason", "must last")

	require.ErrorIs(t, os.WriteFile(disk+"/filler", make([]byte, 17<<20), 0o600), syscall.ENOSPC)
	w.spread(20, configMap("a", 2), configMap(w.ns, 1))
	commit := w.pushed(up)
	testenv.Eventually(t, "qfleet to end", func() bool { return up.Err() != nil })
	assert.Equal(t, 2, up.cmd.ProcessState.ExitCode())
	lines := strings.Split(strings.TrimSpace(up.output()), "\n")
	assert.Contains(t, lines[len(lines)-1], "no space left on device")

	require.NoError(t, os.Remove(disk+"/filler"))
	up = start(t, append([]string{"up"}, w.serving("--data-dir", disk+"/data")...)...)
	assert.Equal(t, 19, up.verdict(3, commit).Done)
	up.ask(0, "resume", "--all")
	up.verdict(0, commit)
	for i := range 20 {
		assert.Equal(t, "2", w.east.value(w.nth(i), "a"))
	}
	assert.Empty(t, w.east.deletions())
}

func TestChaosAnItemThatKillsEachWorkerEndsAsADeadLetter(t *testing.T) {
	w := newWorld(t)
	w.Resources("east", w.ns+"poison", "ConfigMap", configMap("a", 1))
	w.spread(5, configMap("a", 1))
	reached := make(chan struct{})
	w.east.proxy.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if !request("POST", w.ns+"poison/configmaps")(r) {
			return false
		}
		reached <- struct{}{}
		<-r.Context().Done()
		return true
	})
	f := w.fleet(0, "--lease", "3s")
	worker, kills := f.addWorker("--max-attempts", "2"), 0
	testenv.Eventually(t, "a dead letter", func() bool {
		select {
		case <-reached:
			worker.Kill()
			worker, kills = f.addWorker("--max-attempts", "2"), kills+1
		default:
		}
		return len(f.producer.letters()) > 0
	})
	verdict := f.producer.verdict(1, f.producer.status().Bundle.Commit)
	assert.Equal(t, 5, verdict.Done)
	require.Len(t, verdict.Behind, 1)
	assert.Contains(t, verdict.Behind[0].Error, "the worker died or froze")
	assert.Equal(t, 3, kills, "once beside another step, and twice alone")
	f.awaitIdle()
}

func TestChaosWhatANewerReleaseStoredIsRefusedAndKept(t *testing.T) {
	w := newWorld(t)
	w.spread(2, configMap("a", 1))
	f := w.fleet(1)
	f.producer.verdict(0, f.producer.status().Bundle.Commit)
	js := testsite.JetStream(t, f.nats)

	const newer = `{"v": 2, "body": ["of another shape"]}`
	kept := map[string]string{"KV_qfleet-state": "$KV.qfleet-state.east." + w.nth(0), "qfleet-work": "qfleet.work.hi.east.future"}
	for _, subject := range kept {
		_, err := js.Publish(t.Context(), subject, []byte(newer))
		require.NoError(t, err)
	}
	w.spread(2, configMap("a", 2))
	w.push(f.producer)
	w.east.awaitValue(w.nth(1), "a", "2")
	const refusal = "is in format 2: written by a newer qfleet; upgrade this one"
	assert.Contains(t, f.workers[0].await("skipping a target whose record cannot be read")["error"], w.nth(0)+" "+refusal)
	assert.Contains(t, f.workers[0].await("leaving a work item to another worker")["error"], refusal)
	assert.Contains(t, f.producer.ask(0, "status").stdout, refusal)
	assert.Contains(t, f.producer.verdict(1, f.producer.status().Bundle.Commit).Behind[0].Error, refusal)

	f.producer.stop()
	assert.Contains(t, f.addProducer().await("cannot read a stored record")["error"], refusal)
	assert.Equal(t, "1", w.east.value(w.nth(0), "a"))
	for name, subject := range kept {
		stream, err := js.Stream(t.Context(), name)
		require.NoError(t, err)
		message, err := stream.GetLastMsgForSubject(t.Context(), subject)
		require.NoError(t, err)
		assert.Equal(t, newer, string(message.Data))
	}
}

// footprint is what a process holds on to.
type footprint struct{ heapGoal, goroutines, records, stored float64 }

// recordBytes leaves out the markers of deleted keys, which expire by the clock and not by bundles.
func recordBytes(t testing.TB, js jetstream.JetStream) float64 {
	work, err := js.Stream(t.Context(), "qfleet-work")
	require.NoError(t, err)
	sum := int(work.CachedInfo().State.Bytes)
	for _, name := range []string{"spec", "state", "blob", "meta"} {
		bucket, err := js.KeyValue(t.Context(), "qfleet-"+name)
		require.NoError(t, err)
		watcher, err := bucket.WatchAll(t.Context(), jetstream.IgnoreDeletes())
		require.NoError(t, err)
		for entry := <-watcher.Updates(); entry != nil; entry = <-watcher.Updates() {
			sum += len(entry.Key()) + len(entry.Value())
		}
		require.NoError(t, watcher.Stop())
	}
	return float64(sum)
}

func (p *process) footprint(dir string, js jetstream.JetStream) (f footprint) {
	f.records = recordBytes(p.t, js)
	text := p.metrics()
	for name, into := range map[string]*float64{"go_memstats_next_gc_bytes": &f.heapGoal, "go_goroutines": &f.goroutines} {
		var err error
		*into, err = strconv.ParseFloat(regexp.MustCompile(`\n` + name + ` (\S+)`).FindStringSubmatch(text)[1], 64)
		require.NoError(p.t, err)
	}
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error { // Files come and go.
		if err == nil && !entry.IsDir() {
			if info, err := entry.Info(); err == nil {
				f.stored += float64(info.Size())
			}
		}
		return nil
	})
	return f
}

// An hour has a bundle every three seconds. The first fills the history, and the second must add nothing.
func TestChaosHoursOfBundlesLeaveNothingBehind(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes minutes to fill the history")
	}
	const hour = 1200
	w, dir := newWorld(t), t.TempDir()
	w.spread(10, configMap("a", 0))
	up := w.up("--data-dir", dir, "--log-level", "info", "--nats-listen", "127.0.0.1:0")
	js := testsite.JetStream(t, fmt.Sprint(up.await("ready")["nats"]))
	var after [2]footprint
	for h := range after {
		for i := range hour {
			w.Resources("east", w.nth(i%10), "ConfigMap", configMap("a", i), configMap(fmt.Sprint("passing-", i), 1))
			up.hookAndAwait(w.Commit())
		}
		after[h] = up.footprint(dir, js)
		t.Logf("after %d bundles: heap goal %.1f MiB, %.0f goroutines, %.0f KiB of records, %.1f MiB on disk",
			(h+1)*hour, after[h].heapGoal/(1<<20), after[h].goroutines, after[h].records/(1<<10), after[h].stored/(1<<20))
	}
	assert.Less(t, after[1].heapGoal, after[0].heapGoal*1.5)
	assert.Less(t, after[1].goroutines, after[0].goroutines+20)
	testenv.Eventually(t, "the sweep to remove old ledgers", func() bool { return recordBytes(t, js) < after[0].records*1.1 })
	t.Logf("after a sweep: %.0f KiB of records", recordBytes(t, js)/(1<<10))
	// JetStream frees its files a block at a time.
	assert.Less(t, after[1].stored, after[0].stored+8<<20)
}

// hookAndAwait goes over HTTP, as starting a command for each bundle would take longer than the bundle.
func (p *process) hookAndAwait(commit string) {
	p.hook()
	testenv.Eventually(p.t, commit+" to be applied", func() bool {
		_, text := p.get("/v1/commits/" + commit)
		return strings.Contains(text, `"outcome":"applied"`)
	})
}
