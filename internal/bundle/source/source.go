// Package source gives one view of the places that bundles come from: a
// qontract-server, a bundle.json on disk or in S3, and a checkout.
package source

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"qfleet/internal/base/git"
	"qfleet/internal/bundle"
)

// Options are the settings of a Source. Those of another kind of source are ignored.
type Options struct {
	// Token is the Authorization header for a qontract-server, sent unchanged.
	Token string
	// Schema is the path of qontract-schemas' schema.yml, for a checkout. The
	// default is the built-in subset.
	Schema string
	// Schemas is the path of qontract-schemas' directory of JSON Schemas, for a checkout; empty for none.
	Schemas string
	// Confined is for a checkout that is not trusted: a link that leads out of it is not followed.
	Confined bool
}

// Source is a place that bundles come from. It is safe for concurrent use.
type Source struct {
	name string
	// replicated is set for a qontract-server.
	replicated bool
	// fetch returns the newest snapshot, which is last if nothing has changed.
	fetch func(ctx context.Context, last *Snapshot) (*Snapshot, error)
	// turn has the last snapshot while no fetch runs. Unlike a mutex, a wait for it can be cancelled.
	turn chan *Snapshot
}

var scheme = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]*)://`)

// Open takes an http(s):// URL of a qontract-server, s3://bucket/key, or the
// path of a bundle.json or a checkout. It does not use the network.
func Open(location string, o Options) (*Source, error) {
	s := &Source{name: location, turn: make(chan *Snapshot, 1)}
	s.turn <- nil
	var err error
	switch prefix := scheme.FindString(location); strings.ToLower(prefix) {
	case "":
		err = s.openPath(location, o)
	case "http://", "https://":
		s.replicated = true
		err = s.openServer(location, o.Token)
	case "s3://":
		err = s.openS3(location[len(prefix):])
	default:
		err = fmt.Errorf("a bundle cannot come from %s; give an http(s) or s3 URL, a bundle.json or a checkout", prefix)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// String returns the location without credentials.
func (s *Source) String() string { return s.name }

// Replicated reports whether the source may answer from a replica that lags.
func (s *Source) Replicated() bool { return s.replicated }

// Latest returns the bundle that the source has now. While that stays the same
// it is cheap, and returns the same *Snapshot.
func (s *Source) Latest(ctx context.Context) (*Snapshot, error) {
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case last := <-s.turn:
		defer func() { s.turn <- last }()
		latest, err := s.fetch(ctx, last)
		if err != nil {
			return nil, err
		}
		last = latest
		return latest, nil
	}
}

func (s *Source) openPath(path string, o Options) error {
	if path == "" {
		return errors.New("no bundle is given")
	}
	info, err := os.Stat(path)
	if errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("bundle %s: %w", path, os.ErrNotExist)
	} else if err != nil {
		return err
	}
	if info.IsDir() {
		return s.openCheckout(path, o)
	}
	file := bundle.NewJSONFile(path)
	s.fetch = func(_ context.Context, last *Snapshot) (*Snapshot, error) {
		b, err := file.Read()
		if err != nil {
			return nil, err
		}
		return s.snapshotOf(b, last)
	}
	return nil
}

func (s *Source) openCheckout(dir string, o Options) error {
	info, err := os.Stat(filepath.Join(dir, "data"))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	if err != nil || !info.IsDir() {
		return fmt.Errorf("%s is not a checkout of app-interface: it has no data/ directory", dir)
	}
	confs, jsonSchemas, err := o.readSchemas()
	if err != nil {
		return err
	}
	checkout := bundle.NewCheckout(dir, confs)
	checkout.Confined = o.Confined
	_, within, _ := git.FindWorkTree(dir)
	s.fetch = func(ctx context.Context, last *Snapshot) (*Snapshot, error) {
		b, err := checkout.Read(ctx)
		if err != nil {
			return nil, err
		}
		if last != nil && last.SHA == b.ID() {
			return last, nil
		}
		return &Snapshot{SHA: b.ID(), Commit: b.ID()[:40], Checkout: true, Dir: within, bundle: b, jsonSchemas: jsonSchemas}, nil
	}
	return nil
}

// snapshotOf wraps a bundle.json, unless last already does.
func (s *Source) snapshotOf(b *bundle.Bundle, last *Snapshot) (*Snapshot, error) {
	if last != nil && last.SHA == b.SHA {
		return last, nil
	}
	committed, err := parseTimestamp(b.Timestamp)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s, err)
	}
	return &Snapshot{SHA: b.SHA, Commit: b.Commit, Time: committed, bundle: b, jsonSchemas: b.JSONSchemas}, nil
}
