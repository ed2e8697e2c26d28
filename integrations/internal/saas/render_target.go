package saas

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"qfleet/internal/bundle/compile"
	"qfleet/internal/bundle/queries"
	"qfleet/internal/compat/py"
	"qfleet/internal/core/fault"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/secrets"
)

// renderings has a target's documents three times. To compare them shows which
// objects are random, and which are made from secrets.
type renderings struct {
	actual []any
	// twins are rendered again, with other values for what is random.
	twins []any
	// placeholders are twins with made-up values for the secret parameters.
	placeholders []any
}

func (t target) hasSecretParameters() bool {
	hasSecrets := func(level queries.SaasParameters) bool { return len(level.Secrets) > 0 }
	return t.Provider != providerDirectory && slices.ContainsFunc(t.Levels, hasSecrets)
}

func (r *renderer) parameters(ctx context.Context, t target, placeholders bool) (*py.Dict, error) {
	if t.Provider == providerDirectory {
		return py.NewDict(), nil
	}
	return mergeLevels(t.Levels, t.Provider == providerHelm, func(p queries.SecretParameter) (string, error) {
		value, err := r.step.SecretField(ctx, *compile.SecretRef(&p.Secret))
		if placeholders {
			value = secrets.PlaceholderText(value)
		}
		return value, err
	})
}

// renderTarget returns the objects of a target that its saas file manages.
func (r *renderer) renderTarget(ctx context.Context, t target, commit string) ([]wanted, error) {
	if t.Invalid != "" {
		return nil, fault.Permanentf("%s", t.Invalid)
	}
	all, err := r.renderDocuments(ctx, t, commit)
	if err != nil {
		return nil, err
	}
	var objects []wanted
	for i, document := range all.actual {
		body, _ := document.(*py.Dict)
		if !body.Has("apiVersion") || !r.set.Manages(&manifest.Object{Body: body}) {
			continue
		}
		o, err := t.object(commit, body, all.counterpart(all.twins, i), all.counterpart(all.placeholders, i))
		if err != nil {
			return nil, fault.Permanentf("%s: %w", t.origin(commit), err)
		}
		objects = append(objects, o)
	}
	return objects, nil
}

func (r *renderer) renderDocuments(ctx context.Context, t target, commit string) (all renderings, _ error) {
	parameters, err := r.parameters(ctx, t, false)
	if err != nil {
		return all, err
	}
	m, err := r.makerOf(ctx, t, commit, parameters)
	if err != nil {
		return all, err
	}
	all.actual, err = m.make(parameters, false)
	all.twins = all.actual
	if err == nil && m.random {
		all.twins, _ = m.make(parameters, true)
	}
	all.placeholders = all.twins
	errWithoutSecrets := err
	if t.hasSecretParameters() {
		madeUp, err := r.parameters(ctx, t, true)
		if err != nil {
			return all, err
		}
		all.placeholders, errWithoutSecrets = m.make(madeUp, true)
	}
	if err == nil {
		return all, nil
	}
	if t.Provider == providerHelm {
		// Helm's errors quote values. Those of made-up secrets give nothing away.
		err = cmp.Or(errWithoutSecrets, errors.New("it fails on a secret parameter's value; the details are withheld"))
	}
	return all, fault.Permanentf("%s: %w", t.origin(commit), err)
}

// counterpart is the i-th document of another rendering, or nil if they do not line up.
func (all renderings) counterpart(others []any, i int) *py.Dict {
	if len(others) != len(all.actual) {
		return nil
	}
	body, _ := others[i].(*py.Dict)
	return body
}

// object makes a wanted object of a document. Its counterparts may be nil.
func (t target) object(commit string, body, twin, placeholder *py.Dict) (wanted, error) {
	view := "tree"
	if t.Provider == providerTemplate {
		view = "blob"
	}
	for _, d := range []*py.Dict{body, twin, placeholder} {
		manifest.LinkRules(d, t.URL+"/"+view+"/"+t.Ref+t.Path)
	}
	o, err := manifest.New(body, t.origin(commit))
	if err != nil {
		return wanted{}, err
	}
	differs := func(other *py.Dict) bool { return other != body && py.Repr(other) != py.Repr(body) }
	if py.At(body, "spec", "tls", "key") != nil {
		o.Sensitive = true
	}
	if differs(placeholder) {
		o.Sensitive = true
		o.Decoy = func(context.Context) *manifest.Object {
			if placeholder == nil {
				return nil
			}
			return &manifest.Object{Body: placeholder}
		}
	}
	if err := o.Check(); err != nil {
		if o.Sensitive {
			err = py.Shallow(err)
		}
		return wanted{}, fmt.Errorf("%s/%s: %w", o.Kind(), o.Name(), err)
	}
	return wanted{
		Object:     o,
		id:         idOf(o.Kind(), o.Name()),
		random:     differs(twin),
		randomName: twin != nil && py.At(twin, "metadata", "name") != o.Name(),
	}, nil
}
