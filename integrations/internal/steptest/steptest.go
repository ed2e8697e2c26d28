// Package steptest runs integrations' steps in a test's own process, without a
// queue and by a clock that the test sets.
package steptest

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"qfleet/integrations"
	"qfleet/internal/base/config"
	"qfleet/internal/bundle/compile"
	"qfleet/internal/bundle/source"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/permit"
	"qfleet/internal/core/spec"
	"qfleet/internal/kube"
	"qfleet/internal/plan"
	"qfleet/internal/secrets"
	"qfleet/internal/testing/testsite"
)

// Runner is a producer and a worker for one site.
type Runner struct {
	*compile.Result
	Env *integrations.Env
	Now time.Time
	// DryRun plans, and performs nothing.
	DryRun bool
	// Options are as for --option, from the next Load on.
	Options []string

	t           testing.TB
	site        *testsite.Site
	checkpoints map[spec.Target]integrations.Memos
}

// New reads the site's config.toml and its checkout.
func New(t testing.TB, site *testsite.Site, list ...*integrations.Integration) *Runner {
	t.Helper()
	r := &Runner{t: t, site: site, Now: time.Now(), checkpoints: map[spec.Target]integrations.Memos{}}
	r.Env = &integrations.Env{
		Integrations: list, Clusters: kube.NewPool(slog.New(slog.DiscardHandler)),
		Now:  func() time.Time { return r.Now },
		Blob: func(_ context.Context, sum string) (string, error) { return r.Blobs[sum], nil },
	}
	t.Cleanup(r.Env.Clusters.Close)
	r.Env.Peek = func(_ context.Context, target spec.Target, step string) (integrations.Memo, error) {
		return r.checkpoints[target][step], nil
	}
	r.Configure()
	r.Load()
	return r
}

// Configure reads config.toml again.
func (r *Runner) Configure() {
	file, err := config.Load(r.site.Config)
	require.NoError(r.t, err)
	r.Env.Secrets = secrets.NewStores(file)
}

// Load reads the site again, as a bundle.json: an integration must itself refuse what the checks of a checkout would.
func (r *Runner) Load() {
	r.t.Helper()
	r.site.Commit()
	src, err := source.Open(r.site.Bundle, source.Options{})
	require.NoError(r.t, err)
	snapshot, err := src.Latest(r.t.Context())
	require.NoError(r.t, err)
	list, err := r.Env.Integrations.Select(nil, r.Options)
	require.NoError(r.t, err)
	r.Result, err = compile.Compile(r.t.Context(), snapshot, list, nil)
	require.NoError(r.t, err)
	r.Env.Ask = func(ctx context.Context, question spec.Question) ([]byte, error) {
		return snapshot.Answer(ctx, question.Query)
	}
}

// Forget drops all checkpoints, as losing the queue's store does.
func (r *Runner) Forget() { clear(r.checkpoints) }

// Replay has the next run of a target's steps be an operator's.
func (r *Runner) Replay(target spec.Target) {
	for step, checkpoint := range r.checkpoints[target] {
		checkpoint.Replayed, checkpoint.Fate = true, integrations.Fate{}
		r.checkpoints[target][step] = checkpoint
	}
}

// Outcome is that of all the steps of a target.
type Outcome struct {
	Did, Notes []string
	Wakes      []plan.Wake
	Again      time.Time
	Err        error
}

// Run runs the steps of a target, if it has any.
func (r *Runner) Run(target spec.Target) (o Outcome) {
	s := r.Specs[target]
	if s == nil {
		return o
	}
	run := r.Env.NewRun(s).With(r.checkpoints[target])
	checkpoints := integrations.Memos{}
	for i := range s.Parts {
		p, err := run.Plan(r.t.Context(), &s.Parts[i])
		done := func(action plan.Summary) { o.Did = append(o.Did, action.String()) }
		if r.DryRun {
			p.Pretend(done)
		} else {
			err = errors.Join(err, p.Perform(permit.Grant(r.t.Context(), func() error { return nil }), done))
		}
		findings := run.Findings(&s.Parts[i])
		o.Notes = append(o.Notes, findings.Texts()...)
		o.Notes = append(o.Notes, p.Notes...)
		o.Wakes = append(o.Wakes, p.Wakes...)
		o.Again = p.Again
		o.Err = errors.Join(o.Err, err)
		checkpoint := integrations.Memo{Text: run.Memo(&s.Parts[i]), Findings: findings.Close(run.Hide), Forced: true}
		if fault.Is(err, fault.Permanent) {
			checkpoint.Failure = err.Error()
		}
		checkpoints[s.Parts[i].Step()] = checkpoint
	}
	r.checkpoints[target] = checkpoints
	return o
}
