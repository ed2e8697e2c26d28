package source

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"qfleet/internal/testing/gitserver"
)

// largeRepository has 10,000 files in 100 directories, and commits that each change one.
func largeRepository(b *testing.B, commits int) (*gitserver.Repo, []string) {
	repo := gitserver.New(b)
	history := repo.Import(commits, func(n int) map[string]string {
		files := map[string]string{}
		for i := range 10_000 {
			if n == 0 || i == n*37%10_000 {
				files[fmt.Sprintf("data/%d/%d.yml", i%100, i)] = fmt.Sprintf("$schema: /access/bot-1.yml\nlabels: {}\nname: bot-%d\ndescription: version %d\n", i, n)
			}
			if n > 0 && len(files) > 0 {
				break
			}
		}
		return files
	})
	repo.Git("reset", "--hard", history[0])
	return repo, history
}

// cpu returns this process's time, which leaves out the server's.
func cpu() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// measure reports the CPU time of reading a source after each of a number of changes.
func measure(b *testing.B, unit string, source *Source, times int, change func(n int)) (last *Snapshot) {
	var spent time.Duration
	for n := range times {
		change(n)
		before := cpu()
		var err error
		last, err = source.Latest(b.Context())
		require.NoError(b, err)
		spent += cpu() - before
	}
	b.ReportMetric(spent.Seconds()*1000/float64(times), unit+"-cpu-ms")
	return last
}

func BenchmarkGitSource(b *testing.B) {
	repo, history := largeRepository(b, 2001)
	server := repo.ServeHTTPS("token")
	for b.Loop() {
		cache := b.TempDir()
		source, err := Open("git+"+server.URL, Options{Git: GitOptions{Token: "token", CA: server.CAFile, Cache: cache}})
		require.NoError(b, err)
		from := func(first int) func(int) {
			return func(n int) { repo.Write(".git/refs/heads/main", history[first+n]+"\n") }
		}
		measure(b, "first", source, 1, from(0))
		measure(b, "poll", source, 20, func(int) {})
		measure(b, "early-commit", source, 200, from(1))
		measure(b, "commit", source, 1600, from(201))
		measure(b, "late-commit", source, 200, from(1801))
		var size int64
		require.NoError(b, filepath.Walk(cache, func(_ string, info fs.FileInfo, err error) error {
			size += info.Size()
			return err
		}))
		b.ReportMetric(float64(size)/1e6, "mirror-MB")
	}
}

func BenchmarkCleanCheckout(b *testing.B) {
	repo, history := largeRepository(b, 11)
	for b.Loop() {
		source, err := Open(repo.Dir, Options{})
		require.NoError(b, err)
		measure(b, "first", source, 1, func(int) { time.Sleep(4 * time.Second) }) // Newer files are always read again.
		measure(b, "poll", source, 10, func(int) {})
		last := measure(b, "commit", source, 10, func(n int) { repo.Git("reset", "--hard", history[n+1]) })
		require.Equal(b, history[10], last.Commit)
	}
}
