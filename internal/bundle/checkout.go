package bundle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"qfleet/internal/base/git"
	"qfleet/internal/base/panics"
	"qfleet/internal/base/parallel"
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
	// nested has the directories of the last listing that are repositories of their own.
	nested []string

	head head
	// commit is HEAD's if the known entries were exactly its files when Git stood at judgedAt.
	commit   *git.Commit
	judgedAt position

	// pause is the first wait for a checkout to stop changing; each later one is twice as long.
	pause    time.Duration
	readFile func(name string) ([]byte, error)
	largest  int64 // bytes of all files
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

// Commit returns HEAD if what was last read is exactly what HEAD has, and otherwise nil.
func (c *Checkout) Commit() *git.Commit { return c.commit }

// Within returns the checkout's directory in its repository; empty at the top, or outside Git.
func (c *Checkout) Within() string { return c.head.within }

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
	at := c.head.follow(c.dir)
	entries, err := c.list()
	if err != nil {
		return nil, err
	}
	if err := c.checkSizes(entries); err != nil {
		return nil, err
	}
	var total atomic.Int64
	var unread []*listed
	for i, e := range entries {
		if e.entry != nil {
			continue
		}
		if old := c.known[e.name]; old != nil && old.stamp.vouchesFor(e.stamp) {
			entries[i] = old
			total.Add(int64(old.entry.Size()))
			continue
		}
		unread = append(unread, e)
	}
	err = parallel.Compute(ctx, len(unread), func(i int) error {
		e := unread[i]
		err := panics.Catch(func() error { return c.load(e) })
		if panics.Is(err) {
			return fmt.Errorf("%s: %w", filepath.Join(c.dir, e.name), err)
		}
		if err != nil {
			return err
		}
		return c.checkTotal(total.Add(int64(e.entry.Size())))
	})
	if err := cmp.Or(err, c.checkTotal(total.Load())); err != nil {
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
	if c.last != nil && at == c.judgedAt {
		return entries, nil
	}
	if err := c.checkStill(entries, at); err != nil {
		return nil, err
	}
	commit := c.head.commitOf(ctx, entries)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	c.commit, c.judgedAt = commit, at
	return entries, nil
}

// checkStill asks Git between two listings. If those agree, the files were as read when it was idle.
func (c *Checkout) checkStill(entries []*listed, at position) error {
	for _, dir := range append([]string{".", DataDir, ResourcesDir}, c.nested...) {
		if work, _, found := git.FindWorkTree(filepath.Join(c.dir, dir)); found {
			if err := work.Busy(); err != nil {
				return fmt.Errorf("%s: %w", c.dir, err)
			}
		}
	}
	again, err := c.list()
	if err != nil {
		return err
	}
	sameFiles := slices.EqualFunc(entries, again, func(a, b *listed) bool { return a.name == b.name && a.stamp.equal(b.stamp) })
	if !sameFiles || c.head.follow(c.dir).commit != at.commit {
		return fmt.Errorf("%s: the checkout keeps changing while it is read", c.dir)
	}
	return nil
}

func (c *Checkout) load(e *listed) error {
	text, err := c.readFile(filepath.Join(c.dir, e.name))
	if err != nil {
		return err
	}
	e.blob = git.IDOf(text)
	if old := c.known[e.name]; old != nil && old.blob == e.blob {
		e.entry = old.entry
	} else {
		e.entry = NewEntry(e.name, text)
	}
	return nil
}
