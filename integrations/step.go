package integrations

import (
	"context"
	"fmt"
	"reflect"
	"strconv"
	"sync"
	"time"

	"qfleet/internal/base/fastjson"
	"qfleet/internal/clients/remote"
	"qfleet/internal/core/spec"
	"qfleet/internal/secrets"
)

// Step is one integration on one target.
type Step struct {
	Target spec.Target

	run  *Run
	part *spec.Part
	// read has the secrets that this step has read.
	read secrets.Mask
}

// Piece is a fragment of a step's input: the data that one file gave to compile.File.Want.
type Piece[T any] struct {
	File string
	Data T
}

// Pieces decodes the step's fragments, which are in order of file.
func Pieces[T any](s *Step) ([]Piece[T], error) {
	fragments := make([]Piece[T], len(s.part.Pieces))
	for i, fragment := range s.part.Pieces {
		fragments[i].File = fragment.File
		if err := fastjson.Unmarshal(fragment.Data, &fragments[i].Data); err != nil {
			return nil, fmt.Errorf("the spec from %s: %w", fragment.File, err)
		}
	}
	return fragments, nil
}

// Instance tells apart an integration's independent steps on one target.
func (s *Step) Instance() string { return s.part.Instance }

// OthersWant reports whether another integration wants an object of the core group on the target.
func (s *Step) OthersWant(ctx context.Context, kind, name string) bool {
	owner, _ := s.run.otherOwner(s.part)(ctx, "", "", kind, name)
	return owner != ""
}

// Option returns the value of one of the integration's options, or "".
func (s *Step) Option(name string) string { return s.part.Options[name] }

// Duration returns an option that is checked by IsDuration, or the fallback.
func (s *Step) Duration(name string, fallback time.Duration) time.Duration {
	if d, err := time.ParseDuration(s.Option(name)); err == nil {
		return d
	}
	return fallback
}

// Count returns an option that is checked by IsCount, or the fallback.
func (s *Step) Count(name string, fallback int) int {
	if n, err := strconv.Atoi(s.Option(name)); err == nil {
		return n
	}
	return fallback
}

// Previewing reports whether the plan is for people to read, and is never performed.
func (s *Step) Previewing() bool { return s.run.env.Preview }

// InDoubt reports whether an unreadable file may contribute to the step. Its removals are then dropped.
func (s *Step) InDoubt() bool { return len(s.part.Doubts) > 0 }

// Lock calls do, which gets a few seconds, while no other step holds the named lock.
func (s *Step) Lock(ctx context.Context, name string, do func(context.Context) error) error {
	if s.run.env.Lock == nil {
		return do(ctx)
	}
	// The lock's few seconds must not be spent on waiting for a slot.
	ctx, done := remote.Yield(ctx)
	defer done()
	return s.run.env.Lock(ctx, name, do)
}

// Shared returns the process's one value of type T, such as a cache of clients.
// The step is taken to read through it, so every resync will run the step.
func Shared[T any](s *Step, create func() T) T {
	s.readsOutside()
	once, _ := s.run.env.shared.LoadOrStore(reflect.TypeFor[T](), sync.OnceValue(create))
	return once.(func() T)()
}

// Text returns a content.
func (s *Step) Text(ctx context.Context, c spec.Content) (string, error) {
	if c.Blob == "" {
		return c.Text, nil
	}
	return s.run.env.Blob(ctx, c.Blob)
}

// Now is the time that expiry goes by. A step whose outcome it will change must
// say when, in Plan.Again.
func (s *Step) Now() time.Time {
	if s.run.env.Now != nil {
		return s.run.env.Now()
	}
	return time.Now()
}

// Cluster is the target's cluster.
func (s *Step) Cluster() *spec.Cluster { return s.run.spec.Cluster }
