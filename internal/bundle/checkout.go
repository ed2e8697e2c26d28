package bundle

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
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

	"qfleet/internal/base/panics"
	"qfleet/internal/bundle/schema"
	"qfleet/internal/compat/py"
)

const (
	dataDir      = "data"
	resourcesDir = "resources"
	readAttempts = 6
)

// Checkout follows a directory that has data/ and perhaps resources/. It
// converts a file again only when that has changed. It is not safe for
// concurrent use.
type Checkout struct {
	dir    string
	schema *schema.Schema
	known  map[string]*entry
	last   *Bundle // nil unless made of exactly the known entries

	// pause is the first wait for a checkout to stop changing; each later one is twice as long.
	pause    time.Duration
	readFile func(name string) ([]byte, error)
	largest  int64 // bytes of all files
}

// entry is one file of a checkout.
type entry struct {
	name  string // "data/clusters/a.yml"
	stamp stamp
	sum   string
	json  []byte // `"/clusters/a.yml":{...}`; nil if the file is empty
	err   error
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
		c.last, err = Parse(c.dir, c.encode(entries, "", ""))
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
	return c.encode(entries, commit, strconv.FormatInt(timestamp.Unix(), 10)), nil
}

func (c *Checkout) encode(entries []*entry, commit, timestamp string) []byte {
	size := len(c.schema.JSON()) + 256
	for _, e := range entries {
		size += len(e.json) + 1
	}
	out := make([]byte, 0, size)
	section := func(dir string) {
		out = append(AppendString(out, dir), ":{"...)
		first := len(out)
		for _, e := range entries {
			if e.json != nil && strings.HasPrefix(e.name, dir) {
				if len(out) > first {
					out = append(out, ',')
				}
				out = append(out, e.json...)
			}
		}
		out = append(out, '}')
	}
	out = append(out, '{')
	section(dataDir)
	out = AppendString(append(out, `,"git_commit":`...), commit)
	out = AppendString(append(out, `,"git_commit_timestamp":`...), timestamp)
	out = append(append(append(out, `,"graphql":`...), c.schema.JSON()...), ',')
	section(resourcesDir)
	return append(out, `,"schemas":{}}`+"\n"...)
}

// readStable reads until no file changes meanwhile. Half of a `git pull` is no commit at
// all, and the files it lacks would read as deleted.
func (c *Checkout) readStable(ctx context.Context) ([]*entry, error) {
	for attempt := 1; ; attempt++ {
		entries, err := c.readOnce(ctx)
		if err == nil {
			return entries, c.firstError(entries)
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

func (c *Checkout) firstError(entries []*entry) error {
	for _, e := range entries {
		if e.err != nil {
			return py.InFile(filepath.Join(c.dir, e.name), e.err)
		}
	}
	return nil
}

// readOnce fails for what may pass. A fault in a file's content is in its entry.
func (c *Checkout) readOnce(ctx context.Context) ([]*entry, error) {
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
		if old := c.known[e.name]; old != nil && old.stamp.vouchesFor(e.stamp) {
			entries[i] = old
			total.Add(int64(len(old.json)))
			continue
		}
		group.Go(func() error {
			err := panics.Catch(func() error { return c.load(ctx, e) })
			if panics.Is(err) {
				return fmt.Errorf("%s: %w", filepath.Join(c.dir, e.name), err)
			}
			return cmp.Or(err, c.count(&total, e))
		})
	}
	if err := cmp.Or(group.Wait(), c.checkTotal(total.Load())); err != nil {
		return nil, err
	}

	known := make(map[string]*entry, len(entries))
	for _, e := range entries {
		known[e.name] = e
	}
	if !maps.EqualFunc(known, c.known, func(a, b *entry) bool { return a.sum == b.sum }) {
		c.last = nil
	}
	c.known = known
	if c.last != nil {
		return entries, nil
	}
	return entries, c.checkStill(entries)
}

func (c *Checkout) checkStill(entries []*entry) error {
	lock := filepath.Join(c.dir, ".git", "index.lock")
	if _, err := os.Stat(lock); err == nil {
		return fmt.Errorf("%s: git is changing the checkout (if it is not, remove %s)", c.dir, lock)
	}
	again, err := c.list()
	if err == nil && !slices.EqualFunc(entries, again, func(a, b *entry) bool { return a.name == b.name && a.stamp.equal(b.stamp) }) {
		return fmt.Errorf("%s: the checkout keeps changing while it is read", c.dir)
	}
	return err
}

func (c *Checkout) load(ctx context.Context, e *entry) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	text, err := c.readFile(filepath.Join(c.dir, e.name))
	if err != nil {
		return err
	}
	sum := sha256.Sum256(text)
	e.sum = hex.EncodeToString(sum[:])
	if old := c.known[e.name]; old != nil && old.sum == e.sum {
		e.json, e.err = old.json, old.err
		return nil
	}

	dir, below, _ := strings.Cut(e.name, "/")
	convert := convertDatafile
	if dir == resourcesDir {
		convert = convertResource
	}
	var value []byte
	value, e.err = convert("/"+below, text, e.sum)
	if value != nil {
		e.json, e.err = py.MarshalJSON("/" + below)
		e.json = append(append(e.json, ':'), value...)
	}
	return nil
}

// list finds the files that belong in a bundle, in its order.
func (c *Checkout) list() ([]*entry, error) {
	now := time.Now()
	entries, err := c.walk(nil, dataDir, now)
	if err != nil {
		return nil, err
	}
	if _, err := os.Lstat(filepath.Join(c.dir, resourcesDir)); !errors.Is(err, fs.ErrNotExist) {
		if entries, err = c.walk(entries, resourcesDir, now); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(entries, func(a, b *entry) int { return strings.Compare(a.name, b.name) })
	return entries, nil
}

// walk follows links to files but not to directories, and skips dot files but not dot directories.
func (c *Checkout) walk(entries []*entry, dir string, now time.Time) ([]*entry, error) {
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
		isOtherData := strings.HasPrefix(dir, dataDir) && !isDatafile(name)
		if isOtherData || strings.HasPrefix(child.Name(), ".") {
			continue
		}
		switch info, err := os.Stat(filepath.Join(c.dir, name)); {
		case err != nil:
			return nil, err
		case info.Mode().IsRegular():
			entries = append(entries, &entry{name: name, stamp: stamp{info, now}})
		case !info.IsDir():
			return nil, fmt.Errorf("%s is not a regular file", filepath.Join(c.dir, name))
		}
	}
	return entries, nil
}
