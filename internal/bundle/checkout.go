package bundle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"qfleet/internal/base/git"
	"qfleet/internal/base/panics"
	"qfleet/internal/bundle/schema"
)

const readAttempts = 6

// Checkout follows a directory that has data/ and perhaps resources/. It
// converts a file again only when that has changed. It is not safe for
// concurrent use.
type Checkout struct {
	// Confined keeps links from being followed out of the checkout, or into .git.
	Confined bool

	dir    string
	schema *schema.Schema
	known  map[string]*listed
	last   *Bundle // nil unless made of exactly the known entries

	// pause is the first wait for a checkout to stop changing; each later one is twice as long.
	pause    time.Duration
	readFile func(name string) ([]byte, error)
	largest  int64 // bytes of all files
}

// listed is one file of a checkout.
type listed struct {
	name string
	// stamp is zero for a file that is not to be opened.
	stamp stamp
	// entry is nil until the file has been read.
	entry *Entry
}

// NewCheckout returns a reader of the checkout in dir, whose data is of schema s.
func NewCheckout(dir string, s *schema.Schema) *Checkout {
	return &Checkout{dir: dir, schema: s, pause: 50 * time.Millisecond, readFile: os.ReadFile, largest: largestBundle}
}

// Read returns the checkout as it is now: the same *Bundle until its content
// changes. The bundle has no commit or timestamp, so its SHA depends on content alone.
func (c *Checkout) Read(ctx context.Context) (*Bundle, error) {
	entries, err := c.readStable(ctx)
	if err == nil && c.last == nil {
		c.last, err = Assemble(c.dir, c.schema, entriesOf(entries))
	}
	if err != nil {
		return nil, err
	}
	return c.last, nil
}

// Encode returns the bundle.json of the checkout in dir. It lacks what the real
// bundler takes from JSON Schemas: schemas, backrefs and __identifier.
func Encode(dir string, s *schema.Schema, commit string, timestamp time.Time) ([]byte, error) {
	c := NewCheckout(dir, s)
	entries, err := c.readStable(context.Background())
	if err != nil {
		return nil, err
	}
	return encode(s, entriesOf(entries), commit, strconv.FormatInt(timestamp.Unix(), 10)), nil
}

func entriesOf(files []*listed) []*Entry {
	entries := make([]*Entry, len(files))
	for i, f := range files {
		entries[i] = f.entry
	}
	return entries
}

// readStable reads until no file changes meanwhile. Half of a `git pull` is no commit at
// all, and the files it lacks would read as deleted.
func (c *Checkout) readStable(ctx context.Context) ([]*listed, error) {
	for attempt := 1; ; attempt++ {
		entries, err := c.readOnce(ctx)
		if err == nil {
			return entries, nil
		}
		if attempt == readAttempts || errors.Is(err, errTooLarge) || panics.Is(err) {
			return nil, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(c.pause << (attempt - 1)):
		}
	}
}

// readOnce fails for what may pass. A fault in a file's content is in its entry.
func (c *Checkout) readOnce(ctx context.Context) ([]*listed, error) {
	entries, err := c.list()
	if err != nil {
		return nil, err
	}
	if err := c.checkSizes(entries); err != nil {
		return nil, err
	}
	var total atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, e := range entries {
		if e.entry != nil {
			continue
		}
		if old := c.known[e.name]; old != nil && old.stamp.vouchesFor(e.stamp) {
			entries[i] = old
			total.Add(int64(old.entry.Size()))
			continue
		}
		group.Go(func() error {
			err := panics.Catch(func() error { return c.load(ctx, e) })
			if panics.Is(err) {
				return fmt.Errorf("%s: %w", filepath.Join(c.dir, e.name), err)
			}
			if err != nil {
				return err
			}
			return c.checkTotal(total.Add(int64(e.entry.Size())))
		})
	}
	if err := cmp.Or(group.Wait(), c.checkTotal(total.Load())); err != nil {
		return nil, err
	}

	known := make(map[string]*listed, len(entries))
	for _, e := range entries {
		known[e.name] = e
	}
	if !maps.EqualFunc(known, c.known, func(a, b *listed) bool { return a.entry.sum == b.entry.sum }) {
		c.last = nil
	}
	c.known = known
	if c.last != nil {
		return entries, nil
	}
	return entries, c.checkStill(entries)
}

func (c *Checkout) checkStill(entries []*listed) error {
	lock := filepath.Join(c.dir, ".git", "index.lock")
	if _, err := os.Stat(lock); err == nil {
		return fmt.Errorf("%s: git is changing the checkout (if it is not, remove %s)", c.dir, lock)
	}
	again, err := c.list()
	if err == nil && !slices.EqualFunc(entries, again, func(a, b *listed) bool { return a.name == b.name && a.stamp.equal(b.stamp) }) {
		return fmt.Errorf("%s: the checkout keeps changing while it is read", c.dir)
	}
	return err
}

func (c *Checkout) load(ctx context.Context, e *listed) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	text, err := c.readFile(filepath.Join(c.dir, e.name))
	if err != nil {
		return err
	}
	if old := c.known[e.name]; old != nil && old.entry.sum == sumOf(text) {
		e.entry = old.entry
	} else {
		e.entry = NewEntry(e.name, text)
	}
	return nil
}

// list finds the files that belong in a bundle, in its order.
func (c *Checkout) list() ([]*listed, error) {
	now := time.Now()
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
	slices.SortFunc(entries, func(a, b *listed) int { return strings.Compare(a.name, b.name) })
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
		return &listed{name: name, entry: UnreadableEntry(name, ErrFileTooLarge)}, nil
	}
	return &listed{name: name, stamp: stamp{info, now}}, nil
}

// escapes reports whether a name leads where a confined checkout may not be read.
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
	return err != nil || !filepath.IsLocal(within) || slices.Contains(strings.Split(filepath.ToSlash(within), "/"), ".git")
}
