package compile

import (
	"context"
	"fmt"
	"reflect"
	"time"

	"qfleet/internal/base/panics"
	"qfleet/internal/bundle/source"
	"qfleet/internal/core/diagnostic"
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
	// Blobs has the large contents by sum. Those of last good fragments may not be among them.
	Blobs    map[string]string
	Problems []spec.Problem
	// Diagnostics has all that the checks of the files have found. A file with an error
	// among them is among the Problems too.
	Diagnostics []diagnostic.Diagnostic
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

// Unchecked is Compile with each file taken as it is, valid or not.
func Unchecked(ctx context.Context, snapshot *source.Snapshot, integrations []Integration) (*Result, error) {
	return NewCompiler(integrations).compile(ctx, snapshot, nil)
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
	if err == nil {
		result.Diagnostics, err = source.NewChecker(source.Everything).Check(snapshot)
	}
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
	p.stale = p.staleSince(last)
	if p.stale != nil {
		p.memory = last.memory
		p.forgetRemovedFiles()
	} else {
		p.memory = newMemory()
		if p.clusters, err = p.readClusters(); err != nil {
			return nil, fmt.Errorf("clusters: %w", oneLine(err))
		}
	}
	for _, integration := range c.integrations {
		for _, reader := range integration.Readers {
			if err := panics.Catch(func() error { return reader.read(p, integration) }); err != nil {
				return nil, fmt.Errorf("%s: %w", integration.Name, oneLine(err))
			}
		}
	}
	p.answers, p.changes = nil, nil
	// A file that breaks, or is mended, also affects the pruning of targets that it does not name.
	allTargets := p.stale == nil || len(last.broken) > 0 || len(p.broken) > 0
	result := p.assemble(c.integrations, previous, allTargets)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	c.last = p
	return result, nil
}

// staleSince says what each query must read again; nil if it takes a full pass.
func (p *pass) staleSince(last *pass) map[*readSet]stale {
	if last == nil || time.Since(last.began) > longestMemory || !reflect.DeepEqual(last.settings, p.settings) {
		return nil
	}
	changes, known := p.snapshot.Changes(p.ctx, last.snapshot)
	if !known {
		return nil
	}
	p.changes = changes
	all := map[*readSet]stale{}
	for _, r := range last.reads {
		s := r.staleAfter(changes, p.snapshot.Strict())
		for path, file := range last.broken {
			if file.root == r.root && !s.whole {
				s.add(path)
			}
		}
		seenByAnyFile := r.root == Clusters || r.lookedUp
		if seenByAnyFile && !s.isEmpty() {
			return nil
		}
		all[r] = s
	}
	return all
}

// forgetRemovedFiles drops what the datafiles that the changes remove have wanted.
func (p *pass) forgetRemovedFiles() {
	for _, c := range p.changes {
		switch {
		case c.Resource:
		case c.Removed:
			p.gone[gone{c.Schema, c.Path}] = true
			p.forget(c.Path, p.dirty)
		default:
			delete(p.gone, gone{c.Schema, c.Path})
		}
	}
}
