package bundle

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"qfleet/internal/base/git"
)

// listed is one file of a checkout or a commit.
type listed struct {
	name string
	// stamp is zero for what is no regular file on disk.
	stamp stamp
	// blob is zero if there is no content.
	blob git.ObjectID
	// entry is nil until the file has been read.
	entry *Entry
}

func byName(a, b *listed) int { return strings.Compare(a.name, b.name) }

func entriesOf(files []*listed) []*Entry {
	entries := make([]*Entry, len(files))
	for i, f := range files {
		entries[i] = f.entry
	}
	return entries
}

// list finds the files that belong in a bundle, in its order.
func (c *Checkout) list() ([]*listed, error) {
	now := time.Now()
	c.nested = nil
	for _, top := range []string{DataDir, ResourcesDir} {
		if c.escapes(top) {
			return nil, fmt.Errorf("%s: %w", filepath.Join(c.dir, top), git.ErrOutside)
		}
	}
	entries, err := c.walk(nil, DataDir, now)
	if err != nil {
		return nil, err
	}
	if _, err := os.Lstat(filepath.Join(c.dir, ResourcesDir)); !errors.Is(err, fs.ErrNotExist) {
		if entries, err = c.walk(entries, ResourcesDir, now); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(entries, byName)
	return entries, nil
}

// walk follows links to files but not to directories, and skips dot files but not dot directories.
func (c *Checkout) walk(entries []*listed, dir string, now time.Time) ([]*listed, error) {
	children, err := os.ReadDir(filepath.Join(c.dir, dir))
	if err != nil {
		return nil, err
	}
	for _, child := range children {
		name := dir + "/" + child.Name()
		if isDotGit(child.Name()) {
			c.nested = append(c.nested, dir)
			if c.Confined {
				continue
			}
		}
		if child.IsDir() {
			if entries, err = c.walk(entries, name, now); err != nil {
				return nil, err
			}
			continue
		}
		file, err := c.inspect(name, child.Type()&fs.ModeSymlink != 0, now)
		if err != nil {
			return nil, err
		}
		if file != nil {
			entries = append(entries, file)
		}
	}
	return entries, nil
}

// inspect returns nil for a file that is of no interest.
func (c *Checkout) inspect(name string, isLink bool, now time.Time) (*listed, error) {
	use := UseOf(name)
	if use == Ignored && !isLink {
		return nil, nil
	}
	info, err := os.Stat(filepath.Join(c.dir, name))
	switch {
	case err == nil && info.IsDir():
		return &listed{name: name, entry: LinkedDirEntry(name)}, nil
	case use == Ignored:
		return nil, nil
	case use == Misnamed:
		return &listed{name: name, entry: MisnamedEntry(name)}, nil
	case err != nil && isLink:
		return &listed{name: name, entry: UnreadableEntry(name, ErrDanglingLink)}, nil
	case err != nil:
		return nil, err
	case isLink && c.escapes(name):
		return &listed{name: name, entry: UnreadableEntry(name, git.ErrOutside)}, nil
	case !info.Mode().IsRegular():
		return &listed{name: name, entry: UnreadableEntry(name, errors.New("not a regular file"))}, nil
	case info.Size() > LargestFile:
		return &listed{name: name, stamp: stamp{info, now}, entry: UnreadableEntry(name, ErrFileTooLarge)}, nil
	}
	return &listed{name: name, stamp: stamp{info, now}}, nil
}

// escapes reports whether a name leads where a confined checkout may not be read. A file
// beside the checkout may be, if the repository has it, as it would be in a Git source.
func (c *Checkout) escapes(name string) bool {
	if !c.Confined {
		return false
	}
	target, err := git.RealPath(filepath.Join(c.dir, name))
	if err != nil {
		return false // It cannot be read either.
	}
	top, _ := git.RealPath(c.dir)
	within, err := filepath.Rel(top, target)
	if err != nil || !filepath.IsLocal(within) {
		return !c.head.has(target)
	}
	return slices.ContainsFunc(strings.Split(filepath.ToSlash(within), "/"), isDotGit)
}

func isDotGit(name string) bool { return strings.EqualFold(name, ".git") }
