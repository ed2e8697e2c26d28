package saas

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"qfleet/integrations"
	"qfleet/internal/bundle/compile"
	"qfleet/internal/bundle/queries"
	"qfleet/internal/compat/py"
	"qfleet/internal/core/fault"
	"qfleet/internal/kube/apply"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/secrets"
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
	// id stands for its kind and name in a memo, where a name made from a secret must not go.
	id     string
	target int
	// random says that it differs at each rendering, and randomName that its name does.
	random, randomName bool
}

func idOf(kind, name string) string { return short(kind, name) }

func newRenderer(step *integrations.Step) (*renderer, error) {
	piece, err := onlyPiece[placement](step)
	if err != nil {
		return nil, err
	}
	return &renderer{placement: piece.Data, step: step, out: newOutside(step, piece.Data.policy), file: piece.File, digests: map[string]string{}}, nil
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
	deploy, _, err := integrations.CheckpointOf[memo](ctx, r.step, r.Deploy, name)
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
	return rel != nil && rel.Namespaces[r.step.Target.String()] == r.Sum && rel.stands(r.Terms)
}

// released returns the deploy's release if it covers this namespace, or else a reason to wait.
func (r *renderer) released(ctx context.Context) (*release, error) {
	deploy, status, err := integrations.CheckpointOf[memo](ctx, r.step, r.Deploy, name)
	switch {
	case err != nil:
		// A wait uses no attempt. As a dead letter, this step would fail the whole deploy.
		return nil, fault.Mark(fault.Waiting, err)
	case r.isCoveredBy(deploy.Release):
		return deploy.Release, nil
	case deploy.Held || status.Stopped || status.Failure != "":
		return nil, fault.Blockedf("its deploy has not started; qfleet status %s says why", r.Deploy)
	}
	return nil, fault.Waitf("its deploy, %s, is yet to start", r.Deploy)
}

// imagine returns the release that a deploy without a memo would start.
func (r *renderer) imagine(ctx context.Context) (*release, error) {
	var members []member
	for _, t := range r.Targets {
		members = append(members, t.member)
	}
	was, err := r.out.recall(ctx, members)
	if err != nil {
		return nil, err
	}
	pinned, reasons, err := r.out.advance(ctx, r.Branches, was.pins, time.Now().Add(-time.Minute))
	return &release{ID: "preview", Pins: pinned, Adopted: was.current() && len(reasons) == 0, Prune: true}, err
}

// render fills the set. A target that fails, or that check refuses, adds nothing, and is among the unrendered.
func (r *renderer) render(ctx context.Context, pinned pins, check func(target int, objects []wanted) error) (all []wanted, unrendered []string, _ error) {
	r.set = &apply.Set{
		Stamp: manifest.Stamp{Integration: name, Version: "0.1.0", Caller: r.Name}, Namespace: r.step.Target.Name, Admin: r.Rules.Admin, TakeOver: r.Rules.TakeOver,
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
			r.set.Incomplete, unrendered = true, append(unrendered, t.UID)
			errs = append(errs, fmt.Errorf("%s: the resource template %s: %w", r.file, t.Template, err))
			continue
		}
		for _, o := range objects {
			err := r.set.Add(o.Object)
			if o.target, errs = i, append(errs, err); err == nil {
				all = append(all, o)
			}
		}
	}
	return all, unrendered, errors.Join(errs...)
}

func (r *renderer) parameters(ctx context.Context, t target, decoy bool) (*py.Dict, error) {
	if t.Provider == providerDirectory {
		return py.NewDict(), nil
	}
	return mergeLevels(t.Levels, t.Provider == providerHelm, func(p queries.SecretParameter) (string, error) {
		value, err := r.step.SecretField(ctx, *compile.SecretRef(&p.Secret))
		if decoy {
			value = py.Str(py.At(secrets.Decoy(py.DictOf("value", value)), "value"))
		}
		return value, err
	})
}

// renderTarget renders up to three times, to learn which objects are random and which hold secrets.
func (r *renderer) renderTarget(ctx context.Context, t target, commit string) ([]wanted, error) {
	if t.Invalid != "" {
		return nil, fault.Permanentf("%s", t.Invalid)
	}
	parameters, err := r.parameters(ctx, t, false)
	if err != nil {
		return nil, err
	}
	m, err := r.makerOf(ctx, t, commit, parameters)
	if err != nil {
		return nil, err
	}
	documents, err := m.make(parameters, false)
	twins := documents
	if err == nil && m.random {
		twins, _ = m.make(parameters, true)
	}
	decoys, decoyErr := twins, err
	if slices.ContainsFunc(t.Levels, func(l queries.SaasParameters) bool { return len(l.Secrets) > 0 }) && t.Provider != providerDirectory {
		madeUp, readErr := r.parameters(ctx, t, true)
		if readErr != nil {
			return nil, readErr
		}
		decoys, decoyErr = m.make(madeUp, true)
	}
	if err != nil && t.Provider == providerHelm {
		// Helm's errors quote values. Those of made-up secrets give nothing away.
		err = cmp.Or(decoyErr, errors.New("it fails on a secret parameter's value; the details are withheld"))
	}
	var objects []wanted
	for i := 0; i < len(documents) && err == nil; i++ {
		var o wanted
		if o, err = r.adopt(t, commit, documents[i], counterpart(documents, twins, i), counterpart(documents, decoys, i)); o.Object != nil {
			objects = append(objects, o)
		}
	}
	if err != nil {
		return nil, fault.Permanentf("%s: %w", t.origin(commit), err)
	}
	return objects, nil
}

// counterpart is the i-th document of another rendering, or nil if they do not line up.
func counterpart(documents, others []any, i int) *py.Dict {
	if len(others) != len(documents) {
		return nil
	}
	body, _ := others[i].(*py.Dict)
	return body
}

// adopt makes an object of a document, or none if the saas file does not manage it.
func (r *renderer) adopt(t target, commit string, document any, twin, decoy *py.Dict) (w wanted, err error) {
	body, _ := document.(*py.Dict)
	if _, versioned := body.Get("apiVersion"); !versioned || !r.set.Manages(&manifest.Object{Body: body}) {
		return w, nil
	}
	view := "tree"
	if t.Provider == providerTemplate {
		view = "blob"
	}
	for _, d := range []*py.Dict{body, twin, decoy} {
		manifest.LinkRules(d, t.URL+"/"+view+"/"+t.Ref+t.Path)
	}
	o, err := manifest.New(body, t.origin(commit))
	if err != nil {
		return w, err
	}
	differs := func(other *py.Dict) bool { return other != body && py.Repr(other) != py.Repr(body) }
	if o.Sensitive = o.Sensitive || py.At(body, "spec", "tls", "key") != nil; differs(decoy) {
		o.Sensitive, o.Decoy = true, func(context.Context) *manifest.Object {
			if decoy == nil {
				return nil
			}
			return &manifest.Object{Body: decoy}
		}
	}
	if err = o.Check(); err != nil && o.Sensitive {
		err = py.Shallow(err)
	}
	if err != nil {
		return w, fmt.Errorf("%s/%s: %w", o.Kind(), o.Name(), err)
	}
	return wanted{Object: o, id: idOf(o.Kind(), o.Name()), random: differs(twin), randomName: twin != nil && py.At(twin, "metadata", "name") != o.Name()}, nil
}

// checkImages fails a whole target for one image.
func (r *renderer) checkImages(ctx context.Context, objects []wanted) error {
	var all []string
	for _, o := range objects {
		all = appendNew(all, imagesIn(o.Body)...)
	}
	for _, image := range all {
		if i := slices.IndexFunc(r.BlockedImages, func(pattern string) bool { return strings.HasPrefix(image, pattern) }); i >= 0 {
			return fault.Permanentf("the image %s is blocked in this environment, by the pattern %s of imagePatternsBlockRules", image, r.BlockedImages[i])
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
