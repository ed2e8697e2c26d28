package bundle

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"qfleet/internal/base/git"
	"qfleet/internal/base/panics"
	"qfleet/internal/bundle/schema"
)

// Commits reads one commit after another from Git's objects. It converts a file again
// only when that has changed. It is not safe for concurrent use.
type Commits struct {
	dir     string
	schema  *schema.Schema
	known   map[string]*listed
	last    *Bundle // made of exactly the known entries
	largest int64   // bytes of all files
}

// NewCommits returns a reader of commits that have data/ in dir, which is empty for the top.
func NewCommits(dir string, s *schema.Schema) *Commits {
	return &Commits{dir: dir, schema: s, largest: largestBundle}
}

// Read returns what a checkout of the tree would give: the same *Bundle until that
// changes. Errors start with name.
func (c *Commits) Read(ctx context.Context, name string, tree *git.Tree) (*Bundle, error) {
	files, err := listCommit(ctx, tree, c.dir)
	if err == nil {
		err = c.load(ctx, tree, files)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	differs := func(f committedFile) bool { return c.known[f.name] == nil || c.known[f.name].entry.sum != f.entry.sum }
	if c.last != nil && len(files) == len(c.known) && !slices.ContainsFunc(files, differs) {
		return c.last, nil
	}
	known := make(map[string]*listed, len(files))
	entries := make([]*Entry, len(files))
	for i, f := range files {
		known[f.name], entries[i] = f.listed, f.entry
	}
	b, err := Assemble(name, c.schema, entries)
	if err != nil {
		return nil, err
	}
	c.known, c.last = known, b
	return b, nil
}

// load gives each file its entry.
func (c *Commits) load(ctx context.Context, tree *git.Tree, files []committedFile) error {
	unread, kept, err := c.sortOut(ctx, tree, files)
	if err != nil {
		return err
	}
	var total atomic.Int64
	total.Store(kept)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, f := range unread {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			text, err := tree.Read(f.file, LargestFile)
			if err != nil {
				return err
			}
			err = panics.Catch(func() error {
				f.entry = NewEntry(f.name, text)
				return nil
			})
			if err != nil {
				return fmt.Errorf("%s: %w", f.name, err)
			}
			return checkTotal(total.Add(int64(f.entry.Size())), c.largest)
		})
	}
	return group.Wait()
}

// sortOut returns the files that must be converted, and the size of the others' entries.
// It refuses a commit that is too large before any of it is converted.
func (c *Commits) sortOut(ctx context.Context, tree *git.Tree, files []committedFile) (unread []committedFile, kept int64, _ error) {
	var added int64
	for _, f := range files {
		if f.entry != nil {
			continue
		}
		if old := c.known[f.name]; old != nil && old.blob == f.blob {
			f.entry = old.entry
			kept += int64(f.entry.Size())
			continue
		}
		size, err := tree.Size(f.file)
		if size > LargestFile {
			f.entry = UnreadableEntry(f.name, ErrFileTooLarge)
			continue
		}
		added += size
		if err := cmp.Or(err, ctx.Err(), checkTotal(kept+added, c.largest)); err != nil {
			return nil, 0, err
		}
		unread = append(unread, f)
	}
	return unread, kept, nil
}
