// Package s3state reads and writes the records that qontract-reconcile keeps in S3.
package s3state

import (
	"context"
	"errors"
	"fmt"

	"qfleet/integrations/internal/shared/credentials"
	"qfleet/internal/bundle/queries"
	"qfleet/internal/clients/awss3"
	"qfleet/internal/compat/py"
)

// Stores opens states, and keeps their clients. It is safe for concurrent use.
type Stores struct{ clients *awss3.Clients }

// New contacts nothing.
func New() *Stores { return &Stores{clients: awss3.NewClients()} }

// Open returns an integration's records, or nil if neither the environment nor
// the settings name a state. It does not contact S3.
func (s *Stores) Open(ctx context.Context, site credentials.Site, settings *queries.StateSettings, integration string) (*Store, error) {
	name, access, err := locate(ctx, site, settings)
	if err != nil {
		return nil, fmt.Errorf("the state: %w", err)
	}
	if name == "" {
		return nil, nil
	}
	bucket, err := s.clients.Bucket(ctx, access, name)
	if err != nil {
		return nil, fmt.Errorf("the state: %w", err)
	}
	return &Store{bucket: bucket, prefix: "state/" + integration + "/"}, nil
}

// Store is the records of one integration.
type Store struct {
	bucket *awss3.Bucket
	prefix string
}

// Record is what a key held when it was last read or written.
type Record struct {
	// Value is as package py reads JSON. It is nil if there is no record or, as
	// for upstream, if the record is not JSON.
	Value any

	key, etag string
}

// Get reads a record. Only S3's own word makes it an absent one.
func (s *Store) Get(ctx context.Context, key string) (*Record, error) {
	object, err := s.bucket.Get(ctx, s.prefix+key)
	if err != nil && !errors.Is(err, awss3.ErrNoSuchKey) {
		return nil, fmt.Errorf("reading the state: %w", err)
	}
	record := &Record{key: key, etag: object.ETag}
	if value, err := py.ParseJSON(object.Body); err == nil {
		record.Value = value
	}
	return record, nil
}

// Put gives a record from Get a new value, spelled as upstream spells it. It
// fails if someone else has written since, so that a worker which has lost its
// lease cannot undo the work of its successor.
func (s *Store) Put(ctx context.Context, record *Record, value any) error {
	value = py.FromPlain(value)
	body, err := py.MarshalJSON(value)
	if err != nil {
		return err
	}
	etag, err := s.bucket.Put(ctx, s.prefix+record.key, body, record.etag)
	if err != nil {
		return fmt.Errorf("writing the state: %w", err)
	}
	record.Value, record.etag = value, etag
	return nil
}

// Keep stores a text that is not a record under a key that is new, and says where.
// If the key is taken, an earlier try has done the same.
func (s *Store) Keep(ctx context.Context, key, text string) (address string, _ error) {
	record, err := s.Get(ctx, key)
	if err == nil && record.etag == "" {
		_, err = s.bucket.Put(ctx, s.prefix+key, []byte(text), "")
	}
	return s.bucket.Address(s.prefix + key), err
}
