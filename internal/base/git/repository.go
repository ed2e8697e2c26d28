// Package git reads Git repositories, on this machine or through a Mirror of a
// Remote. It runs no git program. A commit is named by its 40 digits.
package git

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-git/go-billy/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"
)

// ErrUnknownRevision is for a branch, tag or commit that is not there.
var ErrUnknownRevision = errors.New("no such branch, tag or commit")

const (
	objectCacheSize = 32 * cache.MiByte
	// A larger object is not loaded to learn its size.
	largeObject = 64 << 20
	openPacks   = 64
)

// Repository is a store of commits. It is safe for concurrent use.
type Repository struct {
	// mu covers all below. Even a read changes go-git's storage.
	mu  sync.Mutex
	own *store
	// borrowed has the stores that objects/info/alternates names.
	borrowed []*store
	graph    graph
	// recentDirs has the directories that the newest Tree has read. Most are the next one's too.
	recentDirs map[plumbing.Hash]directory
}

// store is a Git directory, which another process may repack at any time.
type store struct {
	*filesystem.Storage
	// packs has those that Storage knows of, in order.
	packs []plumbing.Hash
}

func newStore(files billy.Filesystem) *store {
	options := filesystem.Options{MaxOpenDescriptors: openPacks, LargeObjectThreshold: largeObject}
	s := &store{Storage: filesystem.NewStorageWithOptions(files, cache.NewObjectLRU(objectCacheSize), options)}
	s.packs, _ = s.ObjectPacks() // A read would fail in the same way.
	return s
}

// reopen forgets what is known of the packs.
func (s *store) reopen() {
	s.Close()
	*s = *newStore(s.Filesystem())
}

// refresh reports whether the packs have changed, and then reopens the store.
func (s *store) refresh() bool {
	packs, err := s.ObjectPacks()
	if err != nil || slices.Equal(packs, s.packs) {
		return false
	}
	s.reopen()
	return true
}

// withObject calls use with an object. If that fails and the packs have changed, it does so again.
func (r *Repository) withObject(id plumbing.Hash, use func(plumbing.EncodedObject) error) (err error) {
	for _, s := range append([]*store{r.own}, r.borrowed...) {
		for again := true; again; again = err != nil && s.refresh() {
			var found plumbing.EncodedObject
			if found, err = s.EncodedObject(plumbing.AnyObject, id); err == nil {
				err = use(found)
			}
		}
		if !errors.Is(err, plumbing.ErrObjectNotFound) {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("object %s: %w", id, err)
	}
	return nil
}

// commit returns the commit that id is, or that it is a tag of.
func (r *Repository) commit(id plumbing.Hash) (*object.Commit, error) {
	var decoded object.Object
	err := r.withObject(id, func(o plumbing.EncodedObject) (err error) {
		decoded, err = object.DecodeObject(r.own, o)
		return err
	})
	if err != nil && !errors.Is(err, plumbing.ErrObjectNotFound) {
		return nil, err
	}
	switch found := decoded.(type) {
	case *object.Commit:
		return found, nil
	case *object.Tag:
		return r.commit(found.Target)
	}
	return nil, fmt.Errorf("%s: %w", id, ErrUnknownRevision)
}

// Commit is what a commit says of itself. Its text is the author's, unchecked.
type Commit struct {
	ID string
	// Author is a name, without the address.
	Author string
	// Subject is the first line of the message.
	Subject string
	// Time is by the committer's clock, which may be anything.
	Time time.Time
}

// Commit describes a commit.
func (r *Repository) Commit(id string) (Commit, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	c, err := r.commit(plumbing.NewHash(id))
	if err != nil {
		return Commit{}, err
	}
	subject, _, _ := strings.Cut(strings.TrimSpace(c.Message), "\n")
	return Commit{ID: c.Hash.String(), Author: c.Author.Name, Subject: strings.TrimSpace(subject), Time: c.Committer.When.UTC()}, nil
}

// Close closes the open files. They are opened again if the repository is used after it.
func (r *Repository) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.own.Close()
	for _, s := range r.borrowed {
		s.Close()
	}
}
