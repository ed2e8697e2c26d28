package bundle

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/base/git"
	"qfleet/internal/bundle/schema"
	"qfleet/internal/testing/gitserver"
)

func readHead(t *testing.T, c *Commits, repo *gitserver.Repo) (*Bundle, error) {
	t.Helper()
	opened, err := git.Open(repo.Dir)
	require.NoError(t, err)
	tree, err := opened.Tree(repo.Git("rev-parse", "HEAD"))
	require.NoError(t, err)
	return c.Read(t.Context(), "repo", tree)
}

func messagesOf(b *Bundle) map[string]string {
	messages := map[string]string{}
	for _, d := range b.Diagnostics {
		messages[d.File] = d.Message
	}
	return messages
}

func TestACommitIsReadAsItsCheckoutIs(t *testing.T) {
	repo := gitserver.New(t)
	writeFiles(t, filepath.Join(repo.Dir, "my site"), map[string]string{
		"data/a.yml": datafile, "data/a/b.yml": datafile, "data/a-b.yml": datafile, "data/équipe web/c.yml": "\ufeff" + datafile,
		"data/.dot/d.yml": datafile, "data/.e.yml": "[", "data/F.YML": datafile, "data/README.md": "", "data/broken.yml": "[",
		"files/r": "text\r\n", "files/picture": "\xff\xd8",
	})
	repo.Write("shared/s.yml", datafile)
	repo.Link("my site/resources", "files")
	for name, target := range map[string]string{"beside.yml": "../../shared/s.yml", "chain.yml": "beside.yml", "dir": "a", "dangling.yml": "nope", "loop.yml": "loop.yml"} {
		repo.Link("my site/data/"+name, target)
	}
	commit := repo.Commit("First")

	b, err := readHead(t, NewCommits("my site", schema.Builtin()), repo)
	require.NoError(t, err)
	checkout := NewCheckout(filepath.Join(repo.Dir, "my site"), schema.Builtin())
	assert.Equal(t, read(t, checkout).ID(), b.ID())
	assert.Equal(t, read(t, checkout).Diagnostics, b.Diagnostics)
	assert.Len(t, b.Datafiles.All(), 7)
	assert.Len(t, b.Diagnostics, 6)
	assert.Equal(t, commit, headOf(t, checkout))
	assert.Equal(t, "my site", checkout.Within())
}

func TestWhatACommitDoesNotHoldIsNamed(t *testing.T) {
	repo := gitserver.New(t)
	repo.Write("data/a.yml", datafile)
	repo.Link("data/out.yml", "../../x.yml")
	repo.Link("data/absolute.yml", filepath.Join(repo.Dir, "data/a.yml"))
	repo.Link("data/into.yml", "team/x.yml")
	repo.Write("resources/huge", strings.Repeat("x", LargestFile+1))
	repo.Git("update-index", "--add", "--cacheinfo", "160000,"+repo.Commit("First")+",data/team")
	repo.Git("commit", "--message", "Second")

	b, err := readHead(t, NewCommits("", schema.Builtin()), repo)
	require.NoError(t, err)
	assert.Equal(t, map[string]string{
		"data/absolute.yml": "the link leads out of the repository",
		"data/out.yml":      "the link leads out of the repository",
		"data/into.yml":     "it is in a submodule, which is not fetched",
		"data/team":         "skipped: a submodule is not fetched",
		"resources/huge":    "skipped: " + ErrFileTooLarge.Error(),
	}, messagesOf(b))
}

func TestACommitThatCannotBeReadWholeIsAnError(t *testing.T) {
	repo := gitserver.New(t)
	repo.Write("dangling/data/a.yml", datafile)
	repo.Link("dangling/resources", "nope")
	repo.Write("large/data/a.yml", datafile+strings.Repeat("#", 2000))
	repo.Commit("First")
	for dir, want := range map[string]string{
		"":         "repo: it has no data/ directory",
		"nope":     "repo: it has no nope/data/ directory",
		"dangling": "repo: it has no dangling/resources/ directory",
		"large":    "repo: the bundle is too large",
	} {
		c := NewCommits(dir, schema.Builtin())
		c.largest = 1000
		_, err := readHead(t, c, repo)
		assert.ErrorContains(t, err, want)
	}
}

func TestOnlyTheChangedFilesOfACommitAreRead(t *testing.T) {
	repo, c := gitserver.New(t), NewCommits("", schema.Builtin())
	repo.Write("data/a.yml", datafile)
	repo.Write("data/b.yml", datafile+"n: 1\n")
	repo.Commit("First")
	first, err := readHead(t, c, repo)
	require.NoError(t, err)

	repo.Write("README.md", "text")
	repo.Commit("Second")
	second, err := readHead(t, c, repo)
	require.NoError(t, err)
	assert.Same(t, first, second)

	repo.Write("data/b.yml", datafile+"n: 2\n")
	repo.Commit("Third")
	unchanged := repo.Git("rev-parse", "HEAD:data/a.yml")
	require.NoError(t, os.Remove(filepath.Join(repo.Dir, ".git/objects", unchanged[:2], unchanged[2:])))
	third, err := readHead(t, c, repo)
	require.NoError(t, err)
	assert.Equal(t, read(t, NewCheckout(repo.Dir, schema.Builtin())).SHA, third.SHA)
	_, err = readHead(t, NewCommits("", schema.Builtin()), repo)
	assert.ErrorContains(t, err, "data/a.yml: object "+unchanged)
}
