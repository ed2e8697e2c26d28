package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// ErrOutside is for a path or a link that leads out of the repository.
var ErrOutside = errors.New("the link leads out of the repository")

const (
	// Linux has these two limits too.
	longestPath = 4096
	mostLinks   = 40
	// A few small trees that repeat each other can stand for billions of files.
	mostFiles = 1_000_000
)

// Kind is what a name in a tree stands for.
type Kind int

// The kinds.
const (
	Regular Kind = iota
	Dir
	Link
	Submodule
)

// File is an entry of a tree.
type File struct {
	// Path is from the top of the repository, with slashes.
	Path string
	Kind Kind
	// ID is the same for the same content.
	ID ObjectID
}

// directory is in order of name. Each Path in it is a bare name.
type directory []File

// Tree is the files of one commit. It is safe for concurrent use.
type Tree struct {
	repo *Repository
	root File
	// The repository's mutex covers these.
	dirs, earlierDirs map[plumbing.Hash]directory
}

// Tree returns the files of a commit.
func (r *Repository) Tree(commit string) (*Tree, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	c, err := r.commit(plumbing.NewHash(commit))
	if err != nil {
		return nil, err
	}
	t := &Tree{repo: r, root: File{Kind: Dir, ID: c.TreeHash}, dirs: map[plumbing.Hash]directory{}, earlierDirs: r.recentDirs}
	r.recentDirs = t.dirs
	return t, nil
}

func (t *Tree) directory(id plumbing.Hash) (directory, error) {
	t.repo.mu.Lock()
	defer t.repo.mu.Unlock()
	dir, known := t.dirs[id]
	if !known {
		dir, known = t.earlierDirs[id]
	}
	if !known {
		err := t.repo.withObject(id, func(o plumbing.EncodedObject) (err error) {
			dir, err = decodeDirectory(o)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	t.dirs[id] = dir
	return dir, nil
}

var kinds = map[filemode.FileMode]Kind{filemode.Dir: Dir, filemode.Symlink: Link, filemode.Submodule: Submodule}

func decodeDirectory(o plumbing.EncodedObject) (directory, error) {
	var tree object.Tree
	if err := tree.Decode(o); err != nil {
		return nil, err
	}
	dir := make(directory, len(tree.Entries))
	for i, entry := range tree.Entries {
		dir[i] = File{Path: entry.Name, Kind: kinds[entry.Mode], ID: entry.Hash}
	}
	slices.SortFunc(dir, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	for i, f := range dir {
		repeated := i > 0 && dir[i-1].Path == f.Path
		if repeated || f.Path == "." || f.Path == ".." || strings.Contains(f.Path, "/") {
			return nil, fmt.Errorf("no checkout could have its entry %q", f.Path)
		}
	}
	return dir, nil
}

// Stat follows links, and returns what is at their end, under its own path. That is a
// Submodule for any path into one. Expected errors are fs.ErrNotExist and ErrOutside.
func (t *Tree) Stat(name string) (File, error) {
	trail := []File{t.root}
	links := 0
	for rest := strings.Split(name, "/"); len(rest) > 0; {
		here, part := trail[len(trail)-1], rest[0]
		rest = rest[1:]
		switch {
		case here.Kind == Submodule:
			return here, nil
		case here.Kind != Dir || links > mostLinks:
			return File{}, fs.ErrNotExist
		case part == "" || part == ".":
			continue
		case part == ".." && len(trail) == 1:
			return File{}, ErrOutside
		case part == "..":
			trail = trail[:len(trail)-1]
			continue
		}
		next, err := t.child(here, part)
		if err != nil {
			return File{}, err
		}
		if next.Kind != Link {
			trail = append(trail, next)
			continue
		}
		target, err := t.target(next)
		if err != nil {
			return File{}, err
		}
		links++
		rest = append(strings.Split(target, "/"), rest...)
	}
	return trail[len(trail)-1], nil
}

func (t *Tree) child(parent File, name string) (File, error) {
	dir, err := t.directory(parent.ID)
	if err != nil {
		return File{}, err
	}
	i, found := slices.BinarySearchFunc(dir, name, func(f File, name string) int { return strings.Compare(f.Path, name) })
	if !found {
		return File{}, fs.ErrNotExist
	}
	child := dir[i]
	child.Path = path.Join(parent.Path, name)
	return child, nil
}

func (t *Tree) target(link File) (string, error) {
	target, err := t.Read(link, longestPath)
	switch {
	case errors.Is(err, ErrTooLarge):
		return "", fs.ErrNotExist
	case err == nil && path.IsAbs(string(target)):
		return "", ErrOutside
	}
	return string(target), err
}

// List returns what is in a directory, in order of name. Links in it are not followed.
func (t *Tree) List(dir File) ([]File, error) {
	if dir.Kind != Dir {
		return nil, fmt.Errorf("%s is not a directory", dir.Path)
	}
	if len(dir.Path) > longestPath {
		return nil, fmt.Errorf("a path is longer than %d bytes", longestPath)
	}
	files, err := t.directory(dir.ID)
	files = slices.Clone(files)
	for i := range files {
		files[i].Path = strings.TrimPrefix(dir.Path+"/", "/") + files[i].Path
	}
	return files, err
}

// Walk returns all that is below a directory and is no directory itself. Links are not followed.
func (t *Tree) Walk(ctx context.Context, dir File) (files []File, _ error) {
	met := 0
	for dirs := []File{dir}; len(dirs) > 0; dirs = dirs[1:] {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		children, err := t.List(dirs[0])
		if err != nil {
			return nil, err
		}
		if met += len(children); met > mostFiles {
			return nil, fmt.Errorf("%s is %w: the limit is %d files and directories", dir.Path, ErrTooLarge, mostFiles)
		}
		for _, child := range children {
			if child.Kind == Dir {
				dirs = append(dirs, child)
			} else {
				files = append(files, child)
			}
		}
	}
	return files, nil
}
