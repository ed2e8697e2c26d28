package git

import (
	"context"
	"io"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
)

// serialStore is for go-git's encoder, which reads from several goroutines and takes no context.
type serialStore struct {
	*store
	ctx context.Context
	mu  sync.Mutex
}

func (s *serialStore) EncodedObject(kind plumbing.ObjectType, id plumbing.Hash) (plumbing.EncodedObject, error) {
	return s.load(s.store.EncodedObject, kind, id)
}

func (s *serialStore) DeltaObject(kind plumbing.ObjectType, id plumbing.Hash) (plumbing.EncodedObject, error) {
	return s.load(s.store.DeltaObject, kind, id)
}

type getter func(plumbing.ObjectType, plumbing.Hash) (plumbing.EncodedObject, error)

// load returns an object that is in memory. A lazy one would go back to the store.
func (s *serialStore) load(get getter, kind plumbing.ObjectType, id plumbing.Hash) (plumbing.EncodedObject, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.ctx.Err(); err != nil {
		return nil, err
	}
	stored, err := get(kind, id)
	if err != nil || stored.Type().IsDelta() {
		return stored, err
	}
	reader, err := stored.Reader()
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	loaded := &plumbing.MemoryObject{}
	loaded.SetType(stored.Type())
	_, err = io.Copy(loaded, reader)
	return loaded, err
}
