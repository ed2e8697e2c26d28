package git

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/testing/gitserver"
)

func TestAncestryIsThatOfTheParentsWhateverTheClocksSay(t *testing.T) {
	t.Parallel()
	repo, random := gitserver.New(t), rand.New(rand.NewPCG(1, 2))
	tree := repo.Git("write-tree")
	var commits []string
	ancestors := map[string]map[string]bool{}
	for i := range 40 {
		repo.Clock = fmt.Sprint(1_000_000_000 + random.IntN(1_000_000_000))
		args := []string{"commit-tree", tree, "-m", fmt.Sprint(i)}
		all := map[string]bool{}
		for range min(i%20, 1+random.IntN(2)) {
			parent := commits[max(0, i-1-random.IntN(6))]
			args = append(args, "-p", parent)
			for ancestor := range ancestors[parent] {
				all[ancestor] = true
			}
		}
		commits = append(commits, repo.Git(args...))
		all[commits[i]] = true
		ancestors[commits[i]] = all
	}
	r := must(Open(repo.Dir))
	for _, a := range commits {
		for _, b := range commits {
			var onlyB, common []string
			for commit := range ancestors[b] {
				if ancestors[a][commit] {
					common = append(common, commit)
				} else {
					onlyB = append(onlyB, commit)
				}
			}
			require.Equal(t, ancestors[b][a], must(r.IsAncestor(t.Context(), a, b)))
			require.ElementsMatch(t, onlyB, must(r.Between(t.Context(), a, b, 100)))
			base := must(r.MergeBase(t.Context(), a, b))
			require.Equal(t, len(common) > 0, ancestors[a][base] && ancestors[b][base])
			for _, other := range common {
				require.False(t, other != base && ancestors[other][base], "there is a later common ancestor")
			}
		}
	}
}

func TestRevisionsMeanWhatTheyDoToGit(t *testing.T) {
	origin := gitserver.New(t)
	first := origin.Commit("First")
	origin.Git("tag", "--annotate", "--message", "v1", "v1")
	origin.Git("checkout", "-b", "team/side")
	origin.Commit("Side")
	origin.Git("checkout", "main")
	origin.Commit("Second")
	origin.Git("merge", "team/side", "--message", "Merge")
	clone, linked := origin.At(t.TempDir()), origin.At(t.TempDir())
	clone.Git("clone", "--shared", origin.Dir, ".")
	clone.Git("branch", first[:4])
	clone.Git("fetch", "origin", "team/side")
	clone.Git("worktree", "add", "--detach", linked.Dir, "v1")

	r := must(Open(clone.Dir))
	revisions := []string{"HEAD", "@", "main", "origin/main", "origin", "origin/team/side", "refs/tags/v1", "v1", "FETCH_HEAD",
		"HEAD~", "HEAD~2", "HEAD^2", "HEAD^2~1", "main^^", "HEAD^0", first, first[:7], strings.ToUpper(first[:8]), first[:4]}
	for range 2 {
		for _, revision := range revisions {
			assert.Equal(t, clone.Git("rev-parse", revision+"^{commit}"), must(r.Resolve(revision)), revision)
		}
		origin.Git("gc") // The repository is open meanwhile.
		clone.Git("gc")
	}
	assert.Equal(t, first, must(must(Open(linked.Dir)).Resolve(Head)))
	for _, revision := range []string{"nope", "origin/team", "main/x", "HEAD~3", "HEAD^3", "HEAD@{1}", "main:a", "config", "../config"} {
		_, err := r.Resolve(revision)
		assert.ErrorIs(t, err, ErrUnknownRevision, revision)
	}
	_, err := r.Resolve("HEAD^{tree}")
	assert.ErrorContains(t, err, "only ~N and ^N")
	_, err = Open(filepath.Dir(clone.Dir))
	assert.ErrorContains(t, err, "is not a Git repository")
}

func TestLinksAreFollowedOnlyInsideTheTree(t *testing.T) {
	repo := gitserver.New(t)
	repo.Write("a/b/file", "text")
	repo.Write("a/other", "other")
	for name, target := range map[string]string{
		"dir": "a/b", "chain": "dir/file", "up": "dir/../other", "loop": "loop", "dangling": "nope",
		"absolute": filepath.Join(repo.Dir, "a/other"), "a/out": "../../x", "slash": "a/other/",
	} {
		repo.Link(name, target)
	}
	tree := must(must(Open(repo.Dir)).Tree(repo.Commit("First")))
	assert.Equal(t, "text", string(must(tree.ReadFile("chain", 4))))
	assert.Equal(t, "other", string(must(tree.ReadFile("up", 5))))
	for name, want := range map[string]error{
		"loop": fs.ErrNotExist, "dangling": fs.ErrNotExist, "slash": fs.ErrNotExist, "absolute": ErrOutside, "a/out": ErrOutside, "a/other": ErrTooLarge,
	} {
		_, err := tree.ReadFile(name, 4)
		assert.ErrorIs(t, err, want, name)
	}
	var paths []string
	for _, f := range must(tree.Walk(t.Context(), must(tree.Stat("a")))) {
		paths = append(paths, f.Path)
	}
	assert.ElementsMatch(t, []string{"a/b/file", "a/other", "a/out"}, paths)
}
