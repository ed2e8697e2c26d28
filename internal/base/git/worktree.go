package git

import (
	"bufio"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/go-git/go-git/v5/plumbing/format/index"
)

// WorkTree is a directory that Git checks files out to.
type WorkTree struct {
	// Top is absolute, and has no links in it.
	Top    string
	gitDir string
}

// RealPath returns an absolute path without links.
func RealPath(path string) (string, error) {
	// The working directory may be named by way of a link, and the path may start with "..".
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil || filepath.IsAbs(resolved) {
		return resolved, err
	}
	here, err := os.Getwd()
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(here + string(filepath.Separator) + resolved)
}

// FindWorkTree returns the innermost work tree that has dir, and the path of dir in it,
// which is empty at the top.
func FindWorkTree(dir string) (_ WorkTree, within string, found bool) {
	top, err := RealPath(dir)
	if err != nil {
		return WorkTree{}, "", false
	}
	for {
		if gitDir, found := gitDirOf(top); found {
			return WorkTree{Top: top, gitDir: gitDir}, filepath.ToSlash(within), true
		}
		if filepath.Dir(top) == top {
			return WorkTree{}, "", false
		}
		within = filepath.Join(filepath.Base(top), within)
		top = filepath.Dir(top)
	}
}

// Open returns its repository.
func (w WorkTree) Open() *Repository { return openGitDir(w.gitDir) }

// operations can stop between their steps, when Git holds no lock.
var operations = []struct{ marker, name string }{
	{"rebase-merge", "a rebase"},
	{"rebase-apply", "a rebase or 'git am'"},
	{"MERGE_HEAD", "a merge"},
	{"CHERRY_PICK_HEAD", "a cherry-pick"},
	{"REVERT_HEAD", "a revert"},
	{"sequencer/todo", "a cherry-pick or a revert"},
}

// Busy fails while the files may be on their way from one commit to another.
func (w WorkTree) Busy() error {
	if w.awaitsThisProcess() {
		return nil
	}
	if lock := filepath.Join(w.gitDir, "index.lock"); exists(lock) {
		return fmt.Errorf("git is changing the checkout (if it is not, remove %s)", lock)
	}
	for _, operation := range operations {
		if exists(filepath.Join(w.gitDir, operation.marker)) {
			return fmt.Errorf("git is in the middle of %s; finish or abort it", operation.name)
		}
	}
	return nil
}

// awaitsThisProcess reports whether it is a hook of `git commit`, which holds the lock meanwhile.
func (w WorkTree) awaitsThisProcess() bool {
	index := os.Getenv("GIT_INDEX_FILE")
	if index == "" {
		return false
	}
	if !filepath.IsAbs(index) {
		index = filepath.Join(w.Top, index)
	}
	its, _ := os.Stat(filepath.Dir(index))
	ours, _ := os.Stat(w.gitDir)
	return os.SameFile(its, ours)
}

// Index is Git's record of the files that it has checked out or added.
type Index struct {
	entries map[string]*index.Entry
	written time.Time
}

// IndexTime returns when the index was written; zero if there is none.
func (w WorkTree) IndexTime() time.Time {
	info, err := os.Stat(filepath.Join(w.gitDir, "index"))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// Index reads the index. It fails for a split or a sparse one.
func (w WorkTree) Index() (*Index, error) {
	x := &Index{entries: map[string]*index.Entry{}, written: w.IndexTime()}
	file, err := os.Open(filepath.Join(w.gitDir, "index"))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var decoded index.Index
	if err := index.NewDecoder(bufio.NewReader(file)).Decode(&decoded); err != nil {
		return nil, err
	}
	for _, entry := range decoded.Entries {
		x.entries[entry.Name] = entry
	}
	return x, nil
}

// Unchanged reports whether what is on disk is still what Git made of a file of the tree.
// Filters and autocrlf make that differ from what was committed.
func (x *Index) Unchanged(tree *Tree, f File, onDisk fs.FileInfo) bool {
	entry := x.entries[f.Path]
	if entry == nil || entry.Hash != f.ID || int64(entry.Size) != onDisk.Size() || !entry.ModifiedAt.Equal(onDisk.ModTime()) {
		return false
	}
	if entry.ModifiedAt.Before(x.written) {
		return true
	}
	// An edit in the same tick of the clock would not show. Only another size proves a filter.
	committed, err := tree.Size(f)
	return err == nil && committed != onDisk.Size()
}
