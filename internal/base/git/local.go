package git

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"
)

// Open reads the repository at dir in place: a bare one, or the top of a work tree.
func Open(dir string) (*Repository, error) {
	gitDir, found := gitDirOf(dir)
	if !found {
		gitDir = dir
	}
	if !exists(filepath.Join(gitDir, Head)) {
		return nil, fmt.Errorf("%s is not a Git repository", dir)
	}
	return openGitDir(gitDir), nil
}

func openGitDir(gitDir string) *Repository {
	shared := gitDir // by all of its work trees
	if common := pathsIn(gitDir, "commondir", ""); len(common) > 0 {
		shared = common[0]
	}
	r := &Repository{own: newStore(dotgit.NewRepositoryFilesystem(osfs.New(gitDir), osfs.New(shared)))}
	// go-git would read their indexes anew for each object.
	for _, objects := range pathsIn(filepath.Join(shared, "objects"), "info/alternates", "") {
		r.borrowed = append(r.borrowed, newStore(osfs.New(filepath.Dir(objects))))
	}
	return r
}

// gitDirOf returns what top/.git is or, in a linked work tree or a submodule, names.
func gitDirOf(top string) (_ string, found bool) {
	gitDir := filepath.Join(top, ".git")
	if named := pathsIn(top, ".git", "gitdir: "); len(named) > 0 {
		gitDir = named[0]
	}
	return gitDir, exists(gitDir)
}

// pathsIn reads a file that has a path on each line, which may be relative to dir.
func pathsIn(dir, file, prefix string) (paths []string) {
	text, _ := os.ReadFile(filepath.Join(dir, file)) // Each such file is optional.
	for line := range strings.Lines(string(text)) {
		path, found := strings.CutPrefix(strings.TrimRight(line, "\r\n"), prefix)
		if !found || path == "" || path[0] == '#' {
			continue
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		paths = append(paths, filepath.Clean(path))
	}
	return paths
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
