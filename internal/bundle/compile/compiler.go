package compile

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"time"

	"qfleet/internal/base/panics"
	"qfleet/internal/bundle/lastgood"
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
	Blobs map[string]string
	// Problems has one for each datafile that is invalid or cannot be compiled.
	Problems []spec.Problem
	// Warnings has the faults of the other files.
	Warnings []spec.Problem
	// Diagnostics has all that the checks of the files have found.
	Diagnostics []diagnostic.Diagnostic
	// Files are the datafiles that the specs were made of, and Snapshot answers queries from them.
	Files    *lastgood.Files
	Snapshot *source.Snapshot
	// Panics has the errors of those Problems that are our own bugs, with their stacks.
	Panics []error
	// RepoURL is that of the settings file.
	RepoURL string
	// Incremental says that only the files which the changes can affect were read.
	Incremental bool
}

// Compile reads a bundle that follows no other. A file that cannot be read is a Problem, and
// goes on wanting what it wanted in previous. An error means that nothing is known.
func Compile(ctx context.Context, snapshot *source.Snapshot, integrations []Integration, previous map[spec.Target]*spec.Spec) (*Result, error) {
	return NewCompiler(integrations, nil).Compile(ctx, snapshot, previous)
}

// Unchecked is Compile with each file taken as it is, valid or not.
func Unchecked(ctx context.Context, snapshot *source.Snapshot, integrations []Integration) (*Result, error) {
	c := &Compiler{integrations: integrations, unchecked: true}
	return c.Compile(ctx, snapshot, nil)
}

// Compiler reads one source's bundles in turn, and of each only what may have changed.
type Compiler struct {
	integrations []Integration
	unchecked    bool
	checker      *source.Checker
	// files are those of the last bundle that was compiled.
	files *lastgood.Files
	// last is nil until a pass has succeeded, and after one has failed.
	last *pass
}

// NewCompiler returns a compiler whose first pass is a full one. Files are those of the
// bundle before, and stand in for invalid ones; nil if there was none.
func NewCompiler(integrations []Integration, files *lastgood.Files) *Compiler {
	return &Compiler{integrations: integrations, files: files}
}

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
	if last != nil && time.Since(last.began) > longestMemory {
		last = nil
	}
	p := newPass(ctx, snapshot)
	if err := c.admit(p, last); err != nil {
		return nil, err
	}
	p.client = &tolerant{Client: p.snapshot.Client()}
	if err := p.readSettings(); err != nil {
		return nil, p.withFirstInvalid(err)
	}
	if err := p.read(c.integrations, last); err != nil {
		return nil, err
	}
	p.doubts = p.gatherDoubts(c.integrations, previous)
	// A file that breaks, or is mended, also affects the pruning of targets that it does not name.
	allTargets := p.stale == nil || !reflect.DeepEqual(p.doubts, last.doubts)
	result := p.assemble(c.integrations, previous, allTargets)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if p.files.HasUnproven() {
		p.files.Confirm(doubtedFiles(result.Specs))
	}
	p.answers, p.changes, p.mentioned = nil, nil, nil
	c.last, c.files = p, p.files
	return result, nil
}

// read has each integration say what the files want that may have changed since last, which may be nil.
func (p *pass) read(integrations []Integration, last *pass) (err error) {
	p.markSuspects()
	p.stale = p.staleSince(last)
	if p.stale != nil {
		p.memory = last.memory
		p.forgetRemovedFiles()
	} else {
		p.memory = newMemory()
		if p.clusters, err = p.readClusters(); err != nil {
			return fmt.Errorf("clusters: %w", oneLine(err))
		}
	}
	for _, integration := range integrations {
		for _, reader := range integration.Readers {
			if err := panics.Catch(func() error { return reader.read(p, integration) }); err != nil {
				return fmt.Errorf("%s: %w", integration.Name, oneLine(err))
			}
		}
	}
	return nil
}

// changesSince asks the source only once. It reports false if they are not known.
func (p *pass) changesSince(last *pass) ([]source.Change, bool) {
	if last != nil && !p.compared {
		p.compared = true
		p.changes, p.changesKnown = p.snapshot.Changes(p.ctx, last.snapshot)
	}
	return p.changes, p.changesKnown
}

// staleSince says what each query must read again; nil if it takes a full pass.
func (p *pass) staleSince(last *pass) map[*readSet]stale {
	if last == nil || !reflect.DeepEqual(last.settings, p.settings) || !p.files.Comparable(last.files) {
		return nil
	}
	changes, known := p.changesSince(last)
	if !known {
		return nil
	}
	all := map[*readSet]stale{}
	for _, r := range last.reads {
		all[r] = r.staleAfter(changes, p.snapshot.Strict())
	}
	stillBroken := carryBroken(last.broken, all, changes)
	for r, s := range all {
		seenByAnyFile := r.root == Clusters || r.lookedUp
		if seenByAnyFile && !s.isEmpty() {
			return nil
		}
	}
	maps.Copy(p.broken, stillBroken)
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
