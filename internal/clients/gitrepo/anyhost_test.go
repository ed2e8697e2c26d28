package gitrepo

import (
	"context"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/base/git"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/slot"
	"qfleet/internal/testing/gitserver"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL + "/repo.git"
}

// servePlain puts a proxy without TLS before the repository, as the shared transport trusts no test's CA.
func servePlain(t *testing.T, repo *gitserver.Repo, token string) (string, *gitserver.HTTPS) {
	served := repo.ServeHTTPS(token)
	backend, err := url.Parse(strings.TrimSuffix(served.URL, "/repo.git"))
	require.NoError(t, err)
	client, err := git.NewHTTPClient(served.CAFile)
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(backend)
	proxy.Transport = client.Transport
	return serve(t, proxy.ServeHTTP), served
}

func open(t *testing.T, s *Sources, location, token string) *Repository {
	address, err := ParseAddress(location)
	require.NoError(t, err)
	repository, err := s.OverGit(Login{Token: token}, address)
	require.NoError(t, err)
	return repository
}

func TestRefsAndHistoryOverGit(t *testing.T) {
	repo, ctx := gitserver.New(t), t.Context()
	first := repo.Commit("first")
	repo.Git("tag", "-a", "-m", "one", "v1")
	repo.Git("switch", "-c", "side")
	side := repo.Commit("side")
	repo.Git("switch", "main")
	second := repo.Commit("second")
	location, served := servePlain(t, repo, "s3cret")
	r := open(t, New(), location, "s3cret")
	resolve := func(ref string) string {
		commit, err := r.Resolve(ctx, ref)
		require.NoError(t, err)
		return commit
	}

	assert.Equal(t, []string{second, first, side}, []string{resolve("main"), resolve("v1"), resolve("side")})
	assert.Zero(t, served.Downloads.Load(), "a ref costs no download")
	assert.Equal(t, []string{side, first}, []string{resolve(side), resolve(first[:10])})
	third := repo.Commit("third")
	assert.Equal(t, third, resolve("main"))

	gone := strings.Repeat("1", 40)
	for _, ref := range []string{"mian", gone} {
		_, err := r.Resolve(ctx, ref)
		assert.ErrorIs(t, err, fs.ErrNotExist, ref)
	}
	for commit, want := range map[string]bool{first: true, second: true, side: false, gone: false} {
		has, err := r.Contains(ctx, third, commit)
		require.NoError(t, err)
		assert.Equal(t, want, has, commit)
	}
}

func TestFilesOverGit(t *testing.T) {
	repo, ctx := gitserver.New(t), t.Context()
	repo.Write("deploy/a b.yml", "a")
	repo.Write("deploy/sub/c.yml", "c")
	repo.Write("shared.yml", "shared")
	repo.Link("deploy/link.yml", "../shared.yml")
	repo.Link("alias", "deploy/sub")
	outside := gitserver.New(t)
	outside.Write("private", "of the worker")
	repo.Link("bad/out.yml", outside.Dir+"/private")
	commit := repo.Commit("first")
	location, served := servePlain(t, repo, "")
	r := open(t, New(), location, "")

	content, err := r.File(ctx, commit, "/shared.yml")
	require.NoError(t, err)
	assert.Equal(t, "shared", string(content))
	for directory, want := range map[string]Files{
		"/deploy/": {"a b.yml": []byte("a"), "sub/c.yml": []byte("c"), "link.yml": []byte("shared")},
		"/alias":   {"c.yml": []byte("c")},
	} {
		files, err := r.Tree(ctx, commit, directory)
		require.NoError(t, err)
		assert.Equal(t, want, files)
	}
	assert.EqualValues(t, 1, served.Downloads.Load())

	_, err = r.File(ctx, commit, "/absent.yml")
	assert.ErrorIs(t, err, fs.ErrNotExist)
	_, err = r.Tree(ctx, commit, "/absent")
	assert.ErrorIs(t, err, fs.ErrNotExist)
	_, err = r.Tree(ctx, commit, "/bad")
	assert.ErrorIs(t, err, git.ErrOutside)

	repo.Git("rm", "-r", "bad", "alias", "deploy")
	files, err := r.Tree(ctx, repo.Commit("second"), "/")
	require.NoError(t, err)
	assert.Equal(t, Files{"shared.yml": []byte("shared")}, files)
}

func TestOnlyHTTPSIsRead(t *testing.T) {
	dir := gitserver.New(t).Dir
	for _, location := range []string{
		dir, "file://" + dir, "file://localhost" + dir, "FILE://localhost" + dir, "git+file://localhost" + dir, "//localhost" + dir,
		"ssh://git@127.0.0.1/repo", "git@127.0.0.1:repo", "http://git.example.com/repo", "https://me:s3cret@127.0.0.1/repo",
	} {
		address, err := ParseAddress(location)
		if err == nil {
			_, err = New().OverGit(Login{}, address)
		}
		require.True(t, fault.Is(err, fault.Permanent), "%s: %v", location, err)
		assert.NotContains(t, err.Error(), "s3cret")
	}
}

func TestWhatOneLoginHasReadIsNotAnothers(t *testing.T) {
	repo, s := gitserver.New(t), New()
	repo.Write("a", "a")
	commit := repo.Commit("first")
	location, _ := servePlain(t, repo, "s3cret")
	_, err := open(t, s, location, "s3cret").File(t.Context(), commit, "a")
	require.NoError(t, err)

	_, err = open(t, s, location, "").File(t.Context(), commit, "a")
	assert.ErrorContains(t, err, `the table [git."127.0.0.1:`)
	_, err = open(t, s, location, "mistaken").File(t.Context(), commit, "a")
	require.ErrorContains(t, err, "401")
	assert.NotContains(t, err.Error(), "mistaken")
	assert.NotErrorIs(t, err, fs.ErrNotExist)
}

func TestATokenDoesNotFollowARedirect(t *testing.T) {
	repo := gitserver.New(t)
	repo.Write("a", "a")
	commit := repo.Commit("first")
	public, _ := servePlain(t, repo, "") // It refuses any password.
	moved := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, token, _ := r.BasicAuth()
		assert.Equal(t, "s3cret", token)
		http.Redirect(w, r, strings.TrimSuffix(public, "/repo.git")+r.URL.RequestURI(), http.StatusFound)
	})
	_, err := open(t, New(), moved, "s3cret").File(t.Context(), commit, "a")
	assert.NoError(t, err)
}

func TestAHangingHostHoldsNoSlotAndDelaysNoOther(t *testing.T) {
	hanging := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	repo, s := gitserver.New(t), New()
	repo.Write("a", "a")
	commit := repo.Commit("first")
	healthy, _ := servePlain(t, repo, "")

	ctx, cancel := context.WithCancel(t.Context())
	freed := make(chan struct{}, 10)
	ctx = slot.YieldWhenSlow(ctx, func() { freed <- struct{}{} }, func(context.Context) bool { return true })
	var runs sync.WaitGroup
	// Of the two that need the mirror, one waits for the other.
	refs := []string{"main", commit, commit}
	for _, ref := range refs {
		r := open(t, s, hanging, "")
		runs.Go(func() {
			_, err := r.Resolve(ctx, ref)
			assert.Error(t, err)
		})
	}
	for range refs {
		<-freed
	}
	_, err := open(t, s, healthy, "").File(t.Context(), commit, "a")
	assert.NoError(t, err)
	cancel()
	runs.Wait()
}

func TestMirrorsAreBounded(t *testing.T) {
	repo := gitserver.New(t)
	commit := repo.Commit("first")
	first, served := servePlain(t, repo, "")
	second, _ := servePlain(t, repo, "")
	for name, c := range map[string]struct {
		mirrors   *mirrors
		downloads int
	}{
		"with room": {newMirrors(2, mirrorBytes), 1},
		"by number": {newMirrors(1, mirrorBytes), 2},
		"by size":   {newMirrors(2, 10), 2},
	} {
		s := New()
		s.mirrors = c.mirrors
		served.Downloads.Store(0)
		for _, location := range []string{first, second, first} {
			_, err := open(t, s, location, "").Resolve(t.Context(), commit)
			require.NoError(t, err)
		}
		assert.EqualValues(t, c.downloads, served.Downloads.Load(), name)
	}
}
