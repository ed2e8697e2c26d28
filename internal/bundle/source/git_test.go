package source

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/testing/gitserver"
)

// commitBot commits one bot in the subdirectory site.
func commitBot(t *testing.T, repo *gitserver.Repo, name string) string {
	writeBot(t, filepath.Join(repo.Dir, "site"), name)
	return repo.Commit("Add " + name)
}

func TestAGitSourceFollowsItsBranch(t *testing.T) {
	repo := gitserver.Init(t, writeBot(t, filepath.Join(t.TempDir(), "my repo"), "top"))
	https, ssh := repo.ServeHTTPS("s3cr3t"), repo.ServeSSH()
	options := Options{Git: GitOptions{Token: "s3cr3t", CA: https.CAFile, SSHKey: ssh.Key, KnownHosts: ssh.KnownHosts, Cache: t.TempDir()}}
	for i, address := range []string{https.URL, ssh.URL, "file://" + repo.Dir, "file://" + strings.ReplaceAll(repo.Dir, " ", "%20") + "/.git"} {
		repo.Clock = fmt.Sprint(committed.Unix())
		commit := commitBot(t, repo, "one")
		branch := fmt.Sprint("team/", i)
		repo.Git("branch", branch)
		source := open(t, "git+"+address+"#:/site/", options)
		first := latest(t, source)
		checkAnswers(t, first, "one")
		assert.Equal(t, []any{commit, gitserver.Author, "Add one", committed, "site"}, []any{first.Commit, first.Author, first.Subject, first.Time, first.Dir})
		assert.True(t, first.FromFiles() && !first.Checkout)
		assert.Same(t, first, latest(t, source))

		repo.Commit("Nothing")
		second := latest(t, source)
		assert.NotEqual(t, first.SHA, second.SHA)
		assert.Equal(t, first.Bundle().SHA, second.Bundle().SHA)

		commitBot(t, repo, "two")
		checkAnswers(t, latest(t, source), "two")
		checkAnswers(t, latest(t, open(t, "git+"+address+"#"+branch+":site", options)), "one")
		checkAnswers(t, latest(t, open(t, "git+"+address, options)), "top")
		_, err := open(t, "git+"+address+"#nope", options).Latest(t.Context())
		assert.ErrorContains(t, err, "nope: no such branch")
	}

	source := open(t, "git+"+https.URL, options)
	latest(t, source)
	listings, downloads := https.Listings.Load(), https.Downloads.Load()
	latest(t, source)
	assert.Equal(t, []int64{listings + 1, downloads}, []int64{https.Listings.Load(), https.Downloads.Load()})
}

func TestABadGitLocationIsRefusedAtOnce(t *testing.T) {
	for location, want := range map[string]string{
		"git+https://me:s3cr3t@git.example.com/a.git#main:../x": "git+https://git.example.com/a.git: the directory ../x is not in the repository",
		"https://git.example.com/a.git#main":                    "given as git+https://HOST/PATH",
		"git+http://git.example.com/a.git":                      "only for loopback",
		"git+file://" + t.TempDir():                             "is not a Git repository",
		"git@git.example.com:team/a.git":                        "git+ssh://git@HOST/PATH",
		"ssh://git@git.example.com/a.git":                       "git+ssh",
	} {
		_, err := Open(location, Options{})
		assert.ErrorContains(t, err, want)
	}
	assert.Equal(t, "git+https://git.example.com/a.git#main", open(t, "git+https://s3cr3t@git.example.com/a.git#main", Options{}).String())
}

func TestARevisionIsOfTheSameDirectory(t *testing.T) {
	origin := gitserver.New(t)
	first := commitBot(t, origin, "one")
	commitBot(t, origin, "two")
	origin.Git("checkout", "-b", "change")
	commitBot(t, origin, "three")
	origin.Git("checkout", "main")
	clone, ssh := origin.At(t.TempDir()), origin.ServeSSH()
	clone.Git("clone", origin.Dir, ".")
	clone.Git("checkout", "change")
	writeBot(t, filepath.Join(clone.Dir, "site"), "uncommitted")

	for _, location := range []string{filepath.Join(clone.Dir, "site"), "git+" + ssh.URL + "#change:site", "git+file://" + origin.Dir + "#change:site"} {
		source := open(t, location, Options{Git: GitOptions{SSHKey: ssh.Key, KnownHosts: ssh.KnownHosts}})
		for revision, bot := range map[string]string{"main": "two", "origin/main": "two", "HEAD": "three", "HEAD~2": "one", first: "one", first[:7]: "one"} {
			base, err := source.At(revision)
			require.NoError(t, err)
			checkAnswers(t, latest(t, base), bot)
		}
	}

	shallow := origin.At(t.TempDir())
	shallow.Git("clone", "--depth", "1", "file://"+origin.Dir, ".")
	base, err := open(t, filepath.Join(shallow.Dir, "site"), Options{}).At("HEAD~1")
	require.NoError(t, err)
	_, err = base.Latest(t.Context())
	assert.ErrorContains(t, err, "HEAD~1: no such branch, tag or commit (a shallow clone may lack it")
	_, err = open(t, writeBot(t, t.TempDir(), "one"), Options{}).At("main")
	assert.ErrorIs(t, err, ErrNoRevisions)

	for text, want := range map[string]bool{"main": false, "origin/main": false, "HEAD~1": false, "git.go": true, "../gone": true, "gone.json": true, "s3://a/b": true} {
		assert.Equal(t, want, IsLocation(text), text)
	}
}

func TestACleanCheckoutIsItsHead(t *testing.T) {
	repo := gitserver.New(t)
	commit := commitBot(t, repo, "one")
	source := open(t, filepath.Join(repo.Dir, "site"), Options{})
	first := latest(t, source)
	assert.Equal(t, []any{commit, "Add one", "site", true, false}, []any{first.Commit, first.Subject, first.Dir, first.Checkout, first.Uncommitted()})
	assert.Zero(t, first.Time)
	assert.NotZero(t, first.CommitTime())
	assert.NotEqual(t, first.SHA, latest(t, open(t, "git+file://"+repo.Dir+"#:site", Options{})).SHA)

	writeBot(t, filepath.Join(repo.Dir, "site"), "two")
	dirty := latest(t, source)
	assert.Equal(t, []any{dirty.Bundle().SHA[:40], "", true}, []any{dirty.Commit, dirty.Author, dirty.Uncommitted()})
	assert.Equal(t, repo.Commit("Second"), latest(t, source).Commit)
	assert.NotEqual(t, dirty.SHA, latest(t, source).SHA)
}

func TestWhatACommitSaysOfItselfIsBounded(t *testing.T) {
	repo := gitserver.New(t)
	writeBot(t, repo.Dir, "one")
	repo.Clock = "999999999999"
	repo.Commit(strings.Repeat("é", 10_000))
	snapshot := latest(t, open(t, "git+file://"+repo.Dir, Options{}))
	assert.Equal(t, strings.Repeat("é", longestSubject-1)+"…", snapshot.Subject)
	assert.Zero(t, snapshot.Time)
	assert.Equal(t, "Ren\ufffd", shortLine("Ren\xe9", longestAuthor))
}
