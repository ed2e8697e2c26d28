package compile

import (
	"context"
	"fmt"
	"reflect"
	"time"

	"qfleet/internal/base/panics"
	"qfleet/internal/bundle/source"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
)

// A server does not say when its schema changes, so what is remembered is not trusted for ever.
const longestMemory = time.Hour

// Integration is the half of an integration that reads bundles.
type Integration struct {
	Name    string
	Options map[string]string
	Readers []Reader
}

// Result is all that a bundle wants.
type Result struct {
	// Specs are not sealed yet, except those that are the very ones of previous.
	Specs map[spec.Target]*spec.Spec
	// Blobs holds the large contents by sum. Those of last good pieces may not be among them.
	Blobs    map[string]string
	Problems []spec.Problem
	// Panics has the errors of those Problems that are our own bugs, with their stacks.
	Panics []error
	// RepoURL is that of the settings file.
	RepoURL string
	// Incremental says that only the files which the changes can affect were read.
	Incremental bool
}

// Compile reads a bundle. A file that cannot be read is a Problem, and goes on
// wanting what it wanted in previous. An error means that nothing is known.
func Compile(ctx context.Context, snapshot *source.Snapshot, integrations []Integration, previous map[spec.Target]*spec.Spec) (*Result, error) {
	return NewCompiler(integrations).Compile(ctx, snapshot, previous)
}

// Compiler reads one source's bundles in turn, and of each only what may have changed.
type Compiler struct {
	integrations []Integration
	// last is nil until a pass has succeeded, and after one has failed.
	last *pass
}

// NewCompiler returns a compiler whose first pass is a full one.
func NewCompiler(integrations []Integration) *Compiler { return &Compiler{integrations: integrations} }

// Compile is like the function. After the first call, previous must be what the
// last call returned, sealed.
func (c *Compiler) Compile(ctx context.Context, snapshot *source.Snapshot, previous map[spec.Target]*spec.Spec) (*Result, error) {
	result, err := c.compile(ctx, snapshot, previous)
	if panics.Is(err) {
		err = fault.Mark(fault.Permanent, err) // The same bundle would bring it out again.
	}
	return result, err
}

func (c *Compiler) compile(ctx context.Context, snapshot *source.Snapshot, previous map[spec.Target]*spec.Spec) (_ *Result, err error) {
	defer panics.Recover(&err)
	last := c.last
	c.last = nil
	p := &pass{
		ctx: ctx, snapshot: snapshot, client: &tolerant{Client: snapshot.Client()},
		answers: map[any]any{}, broken: map[string]brokenFile{}, dirty: map[spec.Target]bool{}, frozen: map[string]bool{},
	}
	if err := p.readSettings(); err != nil {
		return nil, err
	}
	// A broken file casts doubt on targets that it does not name.
	everywhere := last == nil || len(last.broken) > 0
	if p.stale = p.staleSince(last); p.stale != nil {
		p.memory = last.memory
	} else {
		everywhere, p.memory = true, newMemory()
		if p.clusters, err = p.readClusters(); err != nil {
			return nil, fmt.Errorf("clusters: %w", flat(err))
		}
	}
	for _, integration := range c.integrations {
		for _, reader := range integration.Readers {
			if err := panics.Catch(func() error { return reader.read(p, integration) }); err != nil {
				return nil, fmt.Errorf("%s: %w", integration.Name, flat(err))
			}
		}
	}
	p.answers, p.changes = nil, nil
	result := p.assemble(c.integrations, previous, everywhere || len(p.broken) > 0)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	c.last = p
	return result, nil
}

// staleSince says what each query must read again; nil if it takes a full pass.
func (p *pass) staleSince(last *pass) map[*reads]stale {
	if last == nil || time.Since(last.began) > longestMemory || !reflect.DeepEqual(last.settings, p.settings) {
		return nil
	}
	changes, known := p.snapshot.Changes(p.ctx, last.snapshot)
	if !known {
		return nil
	}
	p.changes = changes
	all := map[*reads]stale{}
	for _, r := range last.reads {
		s := r.staleAfter(changes, p.snapshot.Strict())
		for path, file := range last.broken {
			if file.root == r.root && !s.whole {
				s.add(path)
			}
		}
		// Any file may have looked at a cluster.
		if (r.root == Clusters || r.lookedUp) && (s.whole || len(s.paths) > 0) {
			return nil
		}
		all[r] = s
	}
	for _, c := range changes {
		if c.Resource {
			continue
		}
		if delete(last.gone, gone{c.Schema, c.Path}); c.Removed {
			last.gone[gone{c.Schema, c.Path}] = true
			last.forget(c.Path, p.dirty)
		}
	}
	return all
}
