package kube

import (
	"context"
	"maps"
	"slices"

	"github.com/cenkalti/backoff/v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"qfleet/internal/kube/manifest"
)

// View is a client that remembers what it has read and written, so that the
// steps of one run share their reads. It is not safe for concurrent use.
type View struct {
	*Client
	// Both are keyed without a name. listed marks the collections known whole;
	// in the others, a nil object is one known to be absent.
	seen   map[Ref]map[string]manifest.Live
	listed map[Ref]bool
	// assumed is a namespace that a dry run would have created.
	assumed string
	// created is a namespace that was empty a moment ago, and so need not be read.
	created string
	reads   readSet
}

// NewView returns a view that has read nothing.
func NewView(c *Client) *View {
	return &View{Client: c, seen: map[Ref]map[string]manifest.Live{}, listed: map[Ref]bool{}}
}

func collection(ref Ref) Ref {
	ref.Name = ""
	if !ref.Namespaced {
		ref.Namespace = ""
	}
	return ref
}

func (v *View) remember(ref Ref, live manifest.Live) {
	in := collection(ref)
	if v.seen[in] == nil {
		v.seen[in] = map[string]manifest.Live{}
	}
	v.seen[in][ref.Name] = live
}

// Get is Client.Get, answered from memory where it can be.
func (v *View) Get(ctx context.Context, ref Ref) (manifest.Live, error) {
	v.reads.add(ref)
	in := collection(ref)
	if live, known := v.seen[in][ref.Name]; known || v.listed[in] || v.isNew(in.Namespace) {
		return live, nil
	}
	return v.Reread(ctx, ref)
}

// Reread is Client.Get, always answered by the server.
func (v *View) Reread(ctx context.Context, ref Ref) (manifest.Live, error) {
	v.reads.add(ref)
	live, err := v.Client.Get(ctx, ref)
	in := collection(ref)
	old, seen := v.seen[in][ref.Name]
	changed := (seen || v.listed[in]) && digest(old) != digest(live)
	if err != nil || changed {
		v.reads.spoiled = true
	}
	if err == nil {
		v.remember(ref, live)
	}
	return live, err
}

// List is Client.List in order of name, answered from memory where it can be.
func (v *View) List(ctx context.Context, r Resource, namespace string) ([]manifest.Live, error) {
	in := collection(Ref{Resource: r, Namespace: namespace})
	v.reads.add(in)
	if !v.listed[in] && !v.isNew(in.Namespace) {
		items, err := v.Client.List(ctx, r, namespace)
		if err != nil {
			v.reads.spoiled = true
			return nil, err
		}
		before := v.seen[in]
		v.seen[in], v.listed[in] = map[string]manifest.Live{}, true
		for _, item := range items {
			v.seen[in][item.Name()] = item
		}
		for name, old := range before {
			v.reads.spoiled = v.reads.spoiled || digest(old) != digest(v.seen[in][name])
		}
	}
	var items []manifest.Live
	for _, name := range slices.Sorted(maps.Keys(v.seen[in])) {
		if live := v.seen[in][name]; live != nil {
			items = append(items, live)
		}
	}
	return items, nil
}

func (v *View) wrote(ref Ref, mode Mode) func(manifest.Live, error) (manifest.Live, error) {
	return func(live manifest.Live, err error) (manifest.Live, error) {
		if err == nil && mode == Real {
			v.remember(ref, live)
		}
		return live, err
	}
}

// Create is Client.Create, remembered.
func (v *View) Create(ctx context.Context, ref Ref, body manifest.Live, mode Mode) (manifest.Live, error) {
	return v.CreateWith(ctx, ref, body, WriteOptions{Mode: mode})
}

// CreateWith is Create with options.
func (v *View) CreateWith(ctx context.Context, ref Ref, body manifest.Live, options WriteOptions) (manifest.Live, error) {
	return v.wrote(ref, options.Mode)(v.create(ctx, ref, body, options))
}

// Replace is Client.Replace, remembered.
func (v *View) Replace(ctx context.Context, ref Ref, body manifest.Live, mode Mode) (manifest.Live, error) {
	return v.ReplaceWith(ctx, ref, body, WriteOptions{Mode: mode})
}

// ReplaceWith is Replace with options.
func (v *View) ReplaceWith(ctx context.Context, ref Ref, body manifest.Live, options WriteOptions) (manifest.Live, error) {
	return v.wrote(ref, options.Mode)(v.replace(ctx, ref, body, options))
}

// Patch is Client.Patch, remembered.
func (v *View) Patch(ctx context.Context, ref Ref, live manifest.Live, patch Patch, mode Mode) (manifest.Live, error) {
	return v.PatchWith(ctx, ref, live, patch, WriteOptions{Mode: mode})
}

// PatchWith is Patch with options.
func (v *View) PatchWith(ctx context.Context, ref Ref, live manifest.Live, patch Patch, options WriteOptions) (manifest.Live, error) {
	return v.wrote(ref, options.Mode)(v.patch(ctx, ref, live, patch, options))
}

// Delete is Client.Delete, remembered.
func (v *View) Delete(ctx context.Context, ref Ref, live manifest.Live, dependents metav1.DeletionPropagation, mode Mode) error {
	_, err := v.wrote(ref, mode)(nil, v.Client.Delete(ctx, ref, live, dependents, mode))
	return err
}

// Change calls write with the object as last seen, which is nil if there is
// none. If the object turns out to have changed, it reads it and calls again.
func (v *View) Change(ctx context.Context, ref Ref, write func(live manifest.Live) error) error {
	read := v.Get
	return backoff.Retry(func() error {
		live, err := read(ctx, ref)
		if err != nil {
			return backoff.Permanent(err)
		}
		read = v.Reread
		err = write(live)
		if err == nil || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || live != nil && apierrors.IsNotFound(err) {
			return err
		}
		return backoff.Permanent(err)
	}, quickly(ctx))
}
