package git

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/testing/gitserver"
)

const token = "s3cr3t/t0ken"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func overHTTPS(server *gitserver.HTTPS) *Remote {
	return must(NewRemote(server.URL, Access{HTTP: must(NewHTTPClient(server.CAFile)), Token: token + "\n"}))
}

func overSSH(server *gitserver.SSH) *Remote {
	return must(NewRemote(server.URL, Access{SSHKey: server.Key, KnownHosts: server.KnownHosts}))
}

func readA(r *Repository, commit string) string {
	return string(must(must(r.Tree(commit)).ReadFile("a", 1<<20)))
}

func TestAMirrorFollowsItsRemote(t *testing.T) {
	for name, serve := range map[string]func(*gitserver.Repo) *Remote{
		"https": func(r *gitserver.Repo) *Remote { return overHTTPS(r.ServeHTTPS(token)) },
		"ssh":   func(r *gitserver.Repo) *Remote { return overSSH(r.ServeSSH()) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repo := gitserver.New(t)
			remote, mirror := serve(repo), must(NewMirror(""))
			fetch := func(revision string) string { return must(mirror.Fetch(t.Context(), remote, revision)) }
			_, err := mirror.Fetch(t.Context(), remote, "")
			require.ErrorContains(t, err, "empty")

			repo.Write("a", "1")
			first := repo.Commit("First\n\nMore")
			repo.Git("tag", "--annotate", "--message", "v1", "v1")
			assert.Equal(t, first, must(remote.Resolve(t.Context(), "v1")))
			assert.Equal(t, first, fetch("v1"))
			assert.Equal(t, "First", must(mirror.Commit(first)).Subject)
			assert.Equal(t, gitserver.Author, must(mirror.Commit(first)).Author)

			repo.Write("a", "2")
			second := repo.Commit("Second")
			repo.Git("tag", "main", first)
			assert.Equal(t, second, fetch("main"), "a tag does not take a branch's place")
			assert.Equal(t, first, fetch("HEAD~1"))
			assert.Equal(t, "2", readA(mirror.Repository, second))

			repo.Git("tag", "--delete", "main")
			repo.Git("reset", "--hard", first)
			repo.Git("reflog", "expire", "--expire=now", "--all")
			repo.Git("gc", "--prune=now")
			repo.Write("a", "3")
			forced := repo.Commit("Forced")
			assert.Equal(t, forced, fetch(""))
			assert.Equal(t, first, must(mirror.MergeBase(t.Context(), second, forced)))

			repo.Git("checkout", "-b", "side")
			inner := repo.Commit("Inner")
			repo.Commit("Outer")
			assert.Equal(t, inner, fetch(inner[:9]))
			proposed := repo.Git("commit-tree", "-p", first, "-m", "Proposed", "HEAD^{tree}")
			repo.Git("update-ref", "refs/merge-requests/1/head", proposed)
			assert.Equal(t, proposed, fetch(proposed))

			for _, unknown := range []string{"nope", "abcdef12", strings.Repeat("a", 40), "main~9", "../x"} {
				_, err = mirror.Fetch(t.Context(), remote, unknown)
				assert.ErrorIs(t, err, ErrUnknownRevision, unknown)
			}
		})
	}
}

func TestAMirrorOnDiskDownloadsOnlyWhatIsNewAfterARestart(t *testing.T) {
	repo, dir := gitserver.New(t), t.TempDir()
	server := repo.ServeHTTPS(token)
	fetch := func() string { return must(must(NewMirror(dir)).Fetch(t.Context(), overHTTPS(server), "main")) }
	repo.Write("large", noise(10_000))
	first := repo.Commit("First")
	assert.Equal(t, first, fetch())
	assert.Equal(t, first, fetch())
	assert.EqualValues(t, 2, server.Listings.Load())
	assert.EqualValues(t, 1, server.Downloads.Load())

	_, before := packsIn(dir)
	repo.Write("small", "x")
	assert.Equal(t, repo.Commit("Second"), fetch())
	_, after := packsIn(dir)
	assert.Less(t, after-before, int64(1000))
}

func noise(lines int) string {
	var text strings.Builder
	for range lines {
		text.WriteString(rand.Text() + "\n")
	}
	return text.String()
}

func packsIn(dir string) (count int, size int64) {
	for _, pack := range must(filepath.Glob(filepath.Join(dir, packDir, "*.pack"))) {
		count++
		size += must(os.Stat(pack)).Size()
	}
	return count, size
}

func TestPacksDoNotPileUp(t *testing.T) {
	t.Parallel()
	repo, dir := gitserver.New(t), t.TempDir()
	remote := overSSH(repo.ServeSSH())
	onDisk, inMemory, reader := must(NewMirror(dir)), must(NewMirror("")), must(NewMirror(dir))
	large := noise(2000)
	var commits []string
	for i := range 3 * mostSmallPacks {
		repo.Write("a", fmt.Sprint(large, i))
		commits = append(commits, repo.Commit("Change"))
		must(onDisk.Fetch(t.Context(), remote, ""))
		must(inMemory.Fetch(t.Context(), remote, ""))
		require.Equal(t, fmt.Sprint(large, i), readA(reader.Repository, commits[i]), "another process reads on")
	}
	count, size := packsIn(dir)
	assert.Less(t, count, mostSmallPacks)
	assert.Less(t, len(inMemory.own.packs), mostSmallPacks)
	assert.Less(t, size, int64(10*len(large)), "versions are kept as deltas")
	for i, commit := range commits {
		require.Equal(t, fmt.Sprint(large, i), readA(onDisk.Repository, commit))
		require.Equal(t, fmt.Sprint(large, i), readA(inMemory.Repository, commit))
	}
}

func TestNoErrorShowsTheToken(t *testing.T) {
	for name, answer := range map[string]func(w http.ResponseWriter, said string){
		"401":                      func(w http.ResponseWriter, said string) { http.Error(w, said, http.StatusUnauthorized) },
		"404":                      func(w http.ResponseWriter, said string) { http.Error(w, said, http.StatusNotFound) },
		"502":                      func(w http.ResponseWriter, said string) { http.Error(w, said, http.StatusBadGateway) },
		"not that of a Git server": func(w http.ResponseWriter, said string) { fmt.Fprint(w, "<html>", said) },
		"*** Basic ***":            func(w http.ResponseWriter, said string) { fmt.Fprintf(w, "%04xERR %s", len(said)+8, said) },
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, password, _ := r.BasicAuth()
			answer(w, password+" "+r.Header.Get("Authorization"))
		}))
		defer server.Close()
		withPassword := strings.Replace(server.URL, "://", "://me:s3cr3t%2Ft0ken@", 1)
		for _, remote := range []*Remote{must(NewRemote(server.URL, Access{Token: token})), must(NewRemote(withPassword, Access{}))} {
			_, err := remote.Resolve(t.Context(), "main")
			require.ErrorContains(t, err, name)
			assert.NotContains(t, err.Error(), "s3cr3t")
			assert.Equal(t, server.URL, remote.String())
		}
	}
}

func TestTheTokenDoesNotFollowARedirect(t *testing.T) {
	repo := gitserver.New(t)
	commit := repo.Commit("First")
	public := repo.ServeHTTPS("") // It refuses any password.
	moved := httptest.NewTLSServer(http.RedirectHandler(public.URL+"/info/refs?service=git-upload-pack", http.StatusFound))
	defer moved.Close()
	remote := must(NewRemote(moved.URL, Access{HTTP: moved.Client(), Token: token}))
	assert.Equal(t, commit, must(must(NewMirror("")).Fetch(t.Context(), remote, "")))
}

func TestAServerMustProveWhoItIs(t *testing.T) {
	repo := gitserver.New(t)
	repo.Commit("First")
	server, other := repo.ServeSSH(), repo.ServeSSH()
	address, _, _ := strings.Cut(string(must(os.ReadFile(server.KnownHosts))), " ")
	_, otherKey, _ := strings.Cut(string(must(os.ReadFile(other.KnownHosts))), " ")
	repo.Write("changed", address+" "+otherKey)
	for want, remote := range map[string]*Remote{
		"has no key for":         overSSH(&gitserver.SSH{URL: server.URL, Key: server.Key, KnownHosts: other.KnownHosts}),
		"is not the one in":      overSSH(&gitserver.SSH{URL: server.URL, Key: server.Key, KnownHosts: filepath.Join(repo.Dir, "changed")}),
		"unable to authenticate": overSSH(&gitserver.SSH{URL: server.URL, Key: other.Key, KnownHosts: server.KnownHosts}),
		"Repository not found":   overSSH(&gitserver.SSH{URL: server.URL + "x", Key: server.Key, KnownHosts: server.KnownHosts}),
		"unknown authority":      must(NewRemote(repo.ServeHTTPS(token).URL, Access{Token: token})),
	} {
		_, err := remote.Resolve(t.Context(), Head)
		assert.ErrorContains(t, err, want)
	}
}

func TestCredentialsMayBeSavedOnWindows(t *testing.T) {
	repo := gitserver.New(t)
	commit := repo.Commit("First")
	https, ssh := repo.ServeHTTPS(token), repo.ServeSSH()
	resave := func(file, mark string) {
		text := strings.ReplaceAll(string(must(os.ReadFile(file))), "\n", "\r\n")
		require.NoError(t, os.WriteFile(file, []byte(mark+text), 0o600))
	}
	resave(https.CAFile, "\ufeff")
	resave(ssh.Key, "\ufeff")
	resave(ssh.KnownHosts, "")
	assert.Equal(t, commit, must(overHTTPS(https).Resolve(t.Context(), Head)))
	remote := overSSH(ssh)
	assert.Equal(t, commit, must(remote.Resolve(t.Context(), Head)))
	resave(ssh.KnownHosts, "\ufeff")
	_, err := remote.Resolve(t.Context(), Head)
	assert.ErrorContains(t, err, "has a byte order mark")
}

func TestBadRemotesAreRefusedWithoutTheNetwork(t *testing.T) {
	for location, want := range map[string]string{
		"http://git.example.com/a.git":               "only for loopback",
		"git://git.example.com/a.git":                "https:// or ssh://",
		"https://me:s3cr3t/x@git.example.com/a.git":  "not valid",
		"https://s3cr3t/x@git.example.com/a.git":     "not valid",
		"https://git.example.com/a.git?token=s3cr3t": "not valid",
		"ssh://git@git.example.com:team/a.git":       "ssh://USER@HOST/PATH",
		"git@git.example.com:team/a.git":             "needs a private key",
	} {
		_, err := NewRemote(location, Access{KnownHosts: os.DevNull})
		require.ErrorContains(t, err, want, location)
		assert.NotContains(t, err.Error(), "s3cr3t")
	}
}

func TestASilentServerIsGivenUpOn(t *testing.T) {
	keys := gitserver.New(t).ServeSSH()
	silent := must(net.Listen("tcp", "127.0.0.1:0"))
	defer silent.Close()
	for _, scheme := range []string{"http://", "https://", "ssh://"} {
		access := Access{SSHKey: keys.Key, KnownHosts: keys.KnownHosts, Silence: 20 * time.Millisecond}
		_, err := must(NewRemote(scheme+silent.Addr().String(), access)).Resolve(t.Context(), Head)
		assert.ErrorContains(t, err, "no answer within 20ms", scheme)

		access.Silence = time.Hour
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		_, err = must(NewRemote(scheme+silent.Addr().String(), access)).Resolve(ctx, Head)
		cancel()
		assert.ErrorIs(t, err, context.DeadlineExceeded, scheme)
	}
}
