// Package preview shows what a bundle wants, and what it would change. It needs
// no queue and writes nothing.
package preview

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"qfleet/integrations"
	"qfleet/internal/bundle/compile"
	"qfleet/internal/bundle/source"
	"qfleet/internal/core/spec"
)

// Bundle is a bundle that has been read.
type Bundle struct {
	*compile.Result
	snapshot *source.Snapshot
}

// Load reads the source's bundle. Invalid and broken files stay as they are in base, which may be nil.
func Load(ctx context.Context, src *source.Source, list []compile.Integration, base *Bundle) (*Bundle, error) {
	snapshot, err := src.Latest(ctx)
	if err != nil {
		return nil, err
	}
	before := &compile.Result{}
	if base != nil {
		before = base.Result
	}
	compiled, err := compile.NewCompiler(list, before.Files).Compile(ctx, snapshot, before.Specs)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", src, err)
	}
	if base != nil {
		maps.Copy(compiled.Blobs, base.Blobs)
	}
	return &Bundle{Result: compiled, snapshot: compiled.Snapshot}, nil
}

// Targets returns, in order, the targets for which pick is true.
func (b *Bundle) Targets(pick func(spec.Target) bool) []spec.Target {
	return slices.DeleteFunc(slices.SortedFunc(maps.Keys(b.Specs), spec.Target.Compare), func(t spec.Target) bool { return !pick(t) })
}

// offline returns an environment like env that reads this bundle and contacts no cluster.
func (b *Bundle) offline(env *integrations.Env) *integrations.Env {
	twin := &integrations.Env{Integrations: env.Integrations, Secrets: env.Secrets, Now: env.Now, Preview: true}
	b.attach(twin)
	return twin
}

// attach has env read from the bundle what workers read from the queue.
func (b *Bundle) attach(env *integrations.Env) {
	env.Blob = func(_ context.Context, sum string) (string, error) { return b.Blobs[sum], nil }
	env.Ask = func(ctx context.Context, question spec.Question) ([]byte, error) {
		return b.snapshot.Answer(ctx, question.Query)
	}
}
