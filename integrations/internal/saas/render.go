package saas

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"qfleet/integrations"
	"qfleet/internal/core/fault"
	"qfleet/internal/kube/apply"
	"qfleet/internal/kube/manifest"
)

// renderer makes the objects of one saas file in one namespace.
type renderer struct {
	placement
	step *integrations.Step
	out  *outside
	file string
	// digests has, for each target, the one that its parameters were given.
	digests map[string]string
	set     *apply.Set
}

// wanted is a rendered object.
type wanted struct {
	*manifest.Object
	// id stands for its kind and name in a checkpoint, where a name made from a secret must not go.
	id     string
	target int
	// random says that it differs at each rendering, and randomName that its name does.
	random, randomName bool
}

func idOf(kind, name string) string { return short(kind, name) }

func newRenderer(step *integrations.Step) (*renderer, error) {
	fragment, err := onlyFragment[placement](step)
	if err != nil {
		return nil, err
	}
	return &renderer{
		placement: fragment.Data,
		step:      step,
		out:       newOutside(step, fragment.Data.policy),
		file:      fragment.File,
		digests:   map[string]string{},
	}, nil
}

// renderNamespace is for qfleet render, and for other steps that ask what this one wants.
func renderNamespace(ctx context.Context, step *integrations.Step) (*apply.Set, error) {
	if step.Target.Kind == kind {
		return nil, nil
	}
	r, err := newRenderer(step)
	if err != nil {
		return nil, err
	}
	current, err := r.releaseToRender(ctx)
	if err != nil {
		return &apply.Set{Types: r.Rules.Types, Incomplete: true}, err
	}
	_, _, err = r.render(ctx, current.Pins, func(int, []wanted) error { return nil })
	return r.set, err
}

// releaseToRender returns the deploy's release if it covers this namespace, and
// otherwise the one that the deploy would start.
func (r *renderer) releaseToRender(ctx context.Context) (*release, error) {
	if r.step.Previewing() {
		return r.imagine(ctx)
	}
	deploy, _, err := integrations.CheckpointOf[checkpoint](ctx, r.step, r.Deploy, name)
	if err != nil {
		return nil, err
	}
	if !r.isCoveredBy(deploy.Release) {
		return r.imagine(ctx)
	}
	own, _ := integrations.Recall[progress](r.step)
	if own.Release == deploy.Release.ID {
		maps.Copy(r.digests, own.Digests)
	}
	return deploy.Release, nil
}

// isCoveredBy reports whether a release, which may be nil, was made from this very placement.
func (r *renderer) isCoveredBy(rel *release) bool {
	return rel != nil && rel.Namespaces[r.step.Target.String()] == r.Sum && rel.isValidUnder(r.Terms)
}

// released returns the deploy's release if it covers this namespace, or else a reason to wait.
func (r *renderer) released(ctx context.Context) (*release, error) {
	deploy, status, err := integrations.CheckpointOf[checkpoint](ctx, r.step, r.Deploy, name)
	switch {
	case err != nil:
		// A wait uses no attempt. As a dead letter, this step would fail the whole deploy.
		return nil, fault.Mark(fault.Waiting, err)
	case r.isCoveredBy(deploy.Release):
		return deploy.Release, nil
	case deploy.NextIsBlocked || status.Stopped || status.Dead():
		return nil, fault.Blockedf("its deploy has not started; qfleet status %s says why", r.Deploy)
	}
	return nil, fault.Waitf("its deploy, %s, is yet to start", r.Deploy)
}

// imagine returns the release that a deploy without a checkpoint would start.
func (r *renderer) imagine(ctx context.Context) (*release, error) {
	var members []member
	for _, t := range r.Targets {
		members = append(members, t.member)
	}
	was, err := r.out.readPast(ctx, members)
	if err != nil {
		return nil, err
	}
	pinned, reasons, err := r.out.advance(ctx, r.Branches, was.pins, time.Now().Add(-time.Minute))
	return &release{ID: "preview", Pins: pinned, Adopted: was.current() && len(reasons) == 0, Prune: true}, err
}

// render fills the set. A target that fails, or that check refuses, adds nothing, and is among the unrendered.
func (r *renderer) render(ctx context.Context, pinned pins, check func(target int, objects []wanted) error) (all []wanted, unrendered []string, _ error) {
	r.set = &apply.Set{
		Stamp:     manifest.Stamp{Integration: name, Version: "0.1.0", Caller: r.Name},
		Namespace: r.step.Target.Name,
		Admin:     r.Rules.Admin,
		TakeOver:  r.Rules.TakeOver,
	}
	var errs []error
	for _, t := range r.Rules.Types {
		errs = append(errs, fault.Mark(fault.Permanent, r.set.Manage(t)))
	}
	for i, t := range r.Targets {
		if t.Delete {
			continue
		}
		objects, err := r.renderTarget(ctx, t, pinned.commit(t.source))
		if err == nil {
			err = check(i, objects)
		}
		if err != nil {
			r.set.Incomplete = true
			unrendered = append(unrendered, t.UID)
			errs = append(errs, fmt.Errorf("%s: the resource template %s: %w", r.file, t.Template, err))
			continue
		}
		for _, o := range objects {
			if err := r.set.Add(o.Object); err != nil {
				errs = append(errs, err)
				continue
			}
			o.target = i
			all = append(all, o)
		}
	}
	return all, unrendered, errors.Join(errs...)
}

// checkImages fails a whole target for one image.
func (r *renderer) checkImages(ctx context.Context, objects []wanted) error {
	var all []string
	for _, o := range objects {
		all = appendNew(all, imagesIn(o.Body)...)
	}
	for _, image := range all {
		for _, pattern := range r.BlockedImages {
			if strings.HasPrefix(image, pattern) {
				return fault.Permanentf("the image %s is blocked in this environment, by the pattern %s of imagePatternsBlockRules", image, pattern)
			}
		}
		if err := r.out.allows(image); err != nil {
			return err
		}
	}
	for _, image := range all {
		if _, err := r.out.digest(ctx, image); err != nil {
			return err
		}
	}
	return nil
}
