package bundle

import (
	"context"
	"path/filepath"
	"slices"
	"sync"

	"qfleet/internal/base/git"
)

// position is where Git has a checkout. It is zero outside Git.
type position struct {
	work   git.WorkTree
	within string
	// commit is HEAD's; empty if there is none, or it cannot be read.
	commit string
	// indexed is when the index was written, in nanoseconds.
	indexed int64
}

// head follows the HEAD of a checkout. A repository that cannot be read is as good as
// none: the files are then known by their content.
type head struct {
	position
	repo *git.Repository
	tree *git.Tree // nil without a commit
}

// follow looks for the repository each time, as dir may be a link that git-sync swaps.
func (h *head) follow(dir string) position {
	work, within, found := git.FindWorkTree(dir)
	if h.repo != nil && work != h.work {
		h.repo.Close()
		*h = head{}
	}
	if !found {
		return h.position
	}
	if h.repo == nil {
		h.repo = work.Open()
	}
	commit, _ := h.repo.Resolve(git.Head)
	if commit != h.commit || h.tree == nil {
		h.tree, _ = h.repo.Tree(commit)
	}
	h.position = position{work: work, within: within, commit: commit, indexed: work.IndexTime().UnixNano()}
	return h.position
}

// has reports whether the file at a real path is in the commit.
func (h *head) has(path string) bool {
	within, err := filepath.Rel(h.work.Top, path)
	if h.tree == nil || err != nil {
		return false
	}
	file, err := h.tree.Stat(filepath.ToSlash(within))
	return err == nil && file.Kind == git.Regular
}

// commitOf returns the commit if its files are those that were read, and otherwise nil.
func (h *head) commitOf(ctx context.Context, read []*listed) *git.Commit {
	if h.tree == nil {
		return nil
	}
	committed, err := listCommit(ctx, h.tree, h.within)
	if err != nil {
		return nil
	}
	readIndex := sync.OnceValues(h.work.Index)
	isSame := func(ours *listed, its committedFile) bool {
		switch {
		case ours.name != its.name:
			return false
		case its.entry != nil:
			return ours.entry.sum == its.entry.sum
		case ours.blob == its.blob:
			return true
		case ours.stamp.info == nil:
			return false
		}
		index, err := readIndex()
		return err == nil && index.Unchanged(h.tree, its.file, ours.stamp.info)
	}
	if !slices.EqualFunc(read, committed, isSame) {
		return nil
	}
	commit, err := h.repo.Commit(h.commit)
	if err != nil {
		return nil
	}
	return &commit
}
