package git

import (
	"errors"
	"fmt"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
)

// ErrTooLarge is for what is past a limit.
var ErrTooLarge = errors.New("too large")

// ObjectID is the hash by which Git knows an object.
type ObjectID = plumbing.Hash

// IDOf returns the ID of a file with that content.
func IDOf(content []byte) ObjectID { return plumbing.ComputeHash(plumbing.BlobObject, content) }

// Size returns a file's, in bytes.
func (t *Tree) Size(f File) (size int64, _ error) {
	err := t.withBlob(f, func(blob plumbing.EncodedObject) error {
		size = blob.Size()
		return nil
	})
	return size, err
}

// Read returns a file as it was committed. One of more than limit bytes is ErrTooLarge.
func (t *Tree) Read(f File, limit int64) (content []byte, _ error) {
	err := t.withBlob(f, func(blob plumbing.EncodedObject) error {
		if blob.Size() > limit {
			return ErrTooLarge
		}
		reader, err := blob.Reader()
		if err != nil {
			return err
		}
		defer reader.Close()
		content = make([]byte, blob.Size())
		_, err = io.ReadFull(reader, content)
		return err
	})
	return content, err
}

// ReadFile is Stat and Read.
func (t *Tree) ReadFile(name string, limit int64) ([]byte, error) {
	f, err := t.Stat(name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return t.Read(f, limit)
}

func (t *Tree) withBlob(f File, use func(plumbing.EncodedObject) error) error {
	if f.Kind == Dir || f.Kind == Submodule {
		return fmt.Errorf("%s is not a file", f.Path)
	}
	t.repo.mu.Lock()
	defer t.repo.mu.Unlock()
	if err := t.repo.withObject(f.ID, use); err != nil {
		return fmt.Errorf("%s: %w", f.Path, err)
	}
	return nil
}
