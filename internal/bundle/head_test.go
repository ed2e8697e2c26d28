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

// headOf returns "" for a checkout that is not clean.
func headOf(t *testing.T, c *Checkout) string {
	t.Helper()
	read(t, c)
	if c.Commit() == nil {
		return ""
	}
	return c.Commit().ID
}

func checkoutAt(dir string) *Checkout {
	c := NewCheckout(dir, schema.Builtin())
	c.pause = 0
	return c
}

func TestACheckoutIsCleanIfItsBundleIsThatOfHead(t *testing.T) {
	repo := gitserver.New(t)
	repo.Write("data/a.yml", datafile)
	repo.Write("resources/r", "text")
	repo.Write(".gitignore", "ignored.yml")
	c := checkoutAt(repo.Dir)
	assert.Empty(t, headOf(t, c), "there is no commit yet")
	first := repo.Commit("First")
	assert.Equal(t, first, headOf(t, c))

	for name, test := range map[string]struct {
		change func()
		clean  bool
	}{
		"a file outside":        {func() { repo.Write("README.md", "x") }, true},
		"no datafile":           {func() { repo.Write("data/notes.txt", "x") }, true},
		"saved again":           {func() { repo.Write("data/a.yml", datafile) }, true},
		"a comment":             {func() { repo.Write("data/a.yml", datafile+"# x\n") }, false},
		"the same size":         {func() { repo.Write("resources/r", "next") }, false},
		"staged":                {func() { repo.Write("resources/r", "other"); repo.Git("add", ".") }, false},
		"untracked":             {func() { repo.Write("data/b.yml", datafile) }, false},
		"ignored, but a bundle": {func() { repo.Write("data/ignored.yml", datafile) }, false},
		"removed":               {func() { repo.Git("rm", "resources/r") }, false},
	} {
		test.change()
		assert.Equal(t, test.clean, headOf(t, c) == first, name)
		repo.Git("reset", "--hard")
		repo.Git("clean", "-xdf")
		require.Equal(t, first, headOf(t, c), name)
	}

	before := read(t, c)
	assert.Equal(t, repo.Commit("Nothing"), headOf(t, c))
	assert.Same(t, before, read(t, c))
}

func TestWhatGitConvertsIsStillClean(t *testing.T) {
	origin := gitserver.New(t)
	origin.Write("data/a.yml", datafile)
	origin.Write("resources/r", "text\n")
	origin.Write(".gitattributes", "resources/* filter=more\n")
	commit := origin.Commit("First")
	clone := origin.At(t.TempDir())
	clone.Git("clone", "-c", "core.autocrlf=true", "-c", "filter.more.smudge=sed s/text/longer/", "-c", "filter.more.clean=sed s/longer/text/", origin.Dir, ".")
	c := checkoutAt(clone.Dir)
	assert.Contains(t, string(read(t, c).Resources.Get("/r").Raw), `longer\r\n`)
	assert.Equal(t, commit, headOf(t, c))
	clone.Write("resources/r", "edited by hand\r\n")
	assert.Empty(t, headOf(t, c))
}

func TestACheckoutThatGitIsSwitchingIsNotRead(t *testing.T) {
	origin := gitserver.New(t)
	origin.Write("data/a.yml", datafile)
	origin.Write("site/data/a.yml", datafile)
	origin.Commit("First")
	linked, outer := origin.At(t.TempDir()), gitserver.New(t)
	origin.Git("worktree", "add", "--detach", linked.Dir)
	outer.Git("submodule", "add", origin.Dir, "inner")
	outer.Git("submodule", "add", origin.Dir, "data/team")
	alias := filepath.Join(t.TempDir(), "alias")
	require.NoError(t, os.Symlink(filepath.Join(origin.Dir, "site"), alias))

	for layout, test := range map[string]struct{ checkout, switched string }{
		"clone":               {origin.Dir, origin.Dir},
		"subdirectory":        {filepath.Join(origin.Dir, "site"), origin.Dir},
		"link":                {alias, origin.Dir},
		"linked work tree":    {filepath.Join(linked.Dir, "site"), linked.Dir},
		"submodule":           {filepath.Join(outer.Dir, "inner"), filepath.Join(outer.Dir, "inner")},
		"submodule, in data/": {outer.Dir, filepath.Join(outer.Dir, "data/team")},
	} {
		lock := filepath.Join(origin.At(test.switched).Git("rev-parse", "--absolute-git-dir"), "index.lock")
		require.NoError(t, os.WriteFile(lock, nil, 0o600))
		c := checkoutAt(test.checkout)
		_, err := c.Read(t.Context())
		assert.ErrorContains(t, err, "git is changing the checkout", layout)
		require.NoError(t, os.Remove(lock))
		assert.Equal(t, test.checkout != outer.Dir, headOf(t, c) != "", layout)
	}
}

func TestACheckoutIsNotReadBetweenTheStepsOfAnOperation(t *testing.T) {
	repo := gitserver.New(t)
	repo.Write("data/a.yml", datafile)
	repo.Commit("First")
	repo.Git("checkout", "-b", "side")
	repo.Write("README.md", "theirs")
	repo.Commit("Theirs")
	repo.Git("checkout", "main")
	repo.Write("README.md", "ours")
	repo.Commit("Ours")
	repo.Write("data/b.yml", datafile)
	last := repo.Commit("More")
	c := checkoutAt(repo.Dir)

	for _, operation := range []string{"rebase", "merge", "cherry-pick"} {
		require.Error(t, repo.Command(operation, "side").Run(), "it stops at a conflict")
		_, err := c.Read(t.Context())
		assert.ErrorContains(t, err, "git is in the middle of a "+operation)
		repo.Git(operation, "--abort")
		assert.Equal(t, last, headOf(t, c))
	}
}

func TestAHookOfGitCommitMayReadTheCheckout(t *testing.T) {
	repo := gitserver.New(t)
	repo.Write("data/a.yml", datafile)
	repo.Write(".git/index.lock", "")
	t.Setenv("GIT_INDEX_FILE", filepath.Join(t.TempDir(), "index.lock"))
	_, err := checkoutAt(repo.Dir).Read(t.Context())
	require.Error(t, err, "that is another repository's hook")
	t.Setenv("GIT_INDEX_FILE", filepath.Join(repo.Dir, ".git/index.lock"))
	assert.Len(t, read(t, checkoutAt(repo.Dir)).Datafiles.All(), 1)
}

func TestAConfinedCheckoutFollowsNoLinkOutOfIt(t *testing.T) {
	repo := gitserver.New(t)
	elsewhere := writeFiles(t, t.TempDir(), map[string]string{"x.yml": datafile})
	repo.Write("site/data/a.yml", datafile)
	repo.Write("shared.yml", datafile)
	for name, target := range map[string]string{
		"inside.yml": "a.yml", "tracked.yml": "../../shared.yml", "untracked.yml": "../../local.yml",
		"outside.yml": filepath.Join(elsewhere, "x.yml"), "chain.yml": "outside.yml", "git.yml": "../../.git/HEAD",
	} {
		repo.Link("site/data/"+name, target)
	}
	repo.Commit("First")
	repo.Write("local.yml", datafile)
	confined := func(dir string) *Checkout {
		c := checkoutAt(dir)
		c.Confined = true
		return c
	}
	site, why := filepath.Join(repo.Dir, "site"), git.ErrOutside.Error()
	assert.Len(t, read(t, checkoutAt(site)).Datafiles.All(), 6)
	assert.Equal(t, map[string]string{"data/untracked.yml": why, "data/outside.yml": why, "data/chain.yml": why, "data/git.yml": why},
		messagesOf(read(t, confined(site))))

	repo.Link("site/resources", elsewhere)
	_, err := confined(site).Read(t.Context())
	assert.ErrorIs(t, err, git.ErrOutside)

	repo.Link("data/git.yml", "../.git/HEAD")
	repo.Link("resources", ".")
	b := read(t, confined(repo.Dir))
	assert.Equal(t, why, messagesOf(b)["data/git.yml"])
	for _, resource := range b.Resources.All() {
		assert.False(t, strings.HasPrefix(resource.Path, "/.git/"), resource.Path)
	}
}
