// Package source gives one view of the places that bundles come from: a
// qontract-server, a bundle.json on disk or in S3, a checkout, and a Git repository.
package source

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"qfleet/internal/bundle"
)

// Options are the settings of a Source. Those of another kind of source are ignored.
type Options struct {
	// Token is the Authorization header for a qontract-server, sent unchanged.
	Token string
	// Schema is the path of qontract-schemas' schema.yml, for a checkout or Git. The
	// default is the built-in subset.
	Schema string
	// Schemas is the path of qontract-schemas' directory of JSON Schemas; empty for none.
	// They replace those that a bundle.json carries.
	Schemas string
	// Confined is for a checkout that is not trusted: a link that leads out of it is not followed.
	Confined bool
	Git      GitOptions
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
	// at opens a revision of the source's repository. It is nil for a kind that has none.
	at func(revision string) (*Source, error)
}

var scheme = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]*)://`)

func newSource(name string) *Source {
	s := &Source{name: name, turn: make(chan *Snapshot, 1)}
	s.turn <- nil
	return s
}

// Open takes an http(s):// URL of a qontract-server, s3://bucket/key, git+URL#BRANCH:SUBDIR,
// or the path of a bundle.json or a checkout. It does not use the network.
func Open(location string, o Options) (*Source, error) {
	s := newSource(location)
	var err error
	switch prefix := scheme.FindString(location); strings.ToLower(prefix) {
	case "":
		err = s.openPath(location, o)
	case "http://", "https://":
		if address, _, _ := strings.Cut(location, "#"); strings.HasSuffix(address, ".git") {
			return nil, fmt.Errorf("a Git repository is given as git+%sHOST/PATH; a bare URL is a qontract-server's", prefix)
		}
		s.replicated = true
		err = s.openServer(location, o.Token)
	case "s3://":
		err = s.openS3(location[len(prefix):], o)
	case "git+https://", "git+http://", "git+ssh://", "git+file://":
		err = s.openGit(location[len(gitPrefix):], o)
	default:
		err = fmt.Errorf("a bundle cannot come from %s; give an http(s), s3, git+https, git+ssh or git+file URL, a bundle.json or a checkout", prefix)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

var pathLike = regexp.MustCompile(`^[./]|\.json$`)

// IsLocation reports whether text is a URL or a path, and so no revision.
func IsLocation(text string) bool {
	_, err := os.Lstat(text)
	return err == nil || scheme.MatchString(text) || pathLike.MatchString(text)
}

// ErrNoRevisions is for a source that is neither Git nor a checkout in a repository.
var ErrNoRevisions = errors.New("it is not in a Git repository")

// At returns the source of a revision, such as origin/main or HEAD~1, of the same
// directory in the same repository. It does not use the network.
func (s *Source) At(revision string) (*Source, error) {
	if s.at == nil {
		return nil, ErrNoRevisions
	}
	return s.at(revision)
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
	switch {
	case errors.Is(err, os.ErrNotExist) && strings.HasPrefix(path, "git@"):
		return errors.New("a Git repository over SSH is given as git+ssh://git@HOST/PATH")
	case errors.Is(err, os.ErrNotExist):
		return fmt.Errorf("bundle %s: %w", path, os.ErrNotExist)
	case err != nil:
		return err
	}
	if info.IsDir() {
		return s.openCheckout(path, o)
	}
	jsonSchemas, _, err := o.readJSONSchemas()
	if err != nil {
		return err
	}
	file := bundle.NewJSONFile(path)
	s.fetch = func(_ context.Context, last *Snapshot) (*Snapshot, error) {
		b, err := file.Read()
		if err != nil {
			return nil, err
		}
		return s.snapshotOf(b, jsonSchemas, last)
	}
	return nil
}

// snapshotOf wraps a bundle.json, unless last already does. With nil for jsonSchemas it keeps its own.
func (s *Source) snapshotOf(b *bundle.Bundle, jsonSchemas []byte, last *Snapshot) (*Snapshot, error) {
	if last != nil && last.SHA == b.SHA {
		return last, nil
	}
	committed, err := parseTimestamp(b.Timestamp)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s, err)
	}
	if jsonSchemas == nil {
		jsonSchemas = b.JSONSchemas
	}
	return &Snapshot{SHA: b.SHA, Commit: b.Commit, Time: committed, bundle: b, jsonSchemas: &jsonSchemas}, nil
}
