package kube

import (
	"context"
	"errors"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"qfleet/internal/core/fault"
	"qfleet/internal/kube/manifest"
)

// Project is what OpenShift has in the place of a Namespace.
var Project = Kind{Name: "Project", Group: "project.openshift.io", Qualified: true}

// namespaceRef is the object by which a namespace is read: its Project where
// the cluster has them, since OpenShift's admins may not touch Namespaces.
func (v *View) namespaceRef(ctx context.Context, name string) (Ref, error) {
	// A cluster does not turn into OpenShift, so a miss of any age will do.
	projects, err := v.find(ctx, time.Time{}, Project, "")
	if errors.Is(err, ErrNotServed) {
		return Ref{Resource: Namespaces, Name: name}, nil
	}
	return Ref{Resource: projects, Name: name}, err
}

// OpenShift takes no request for a project with such a name.
func reserved(name string) bool { return strings.HasPrefix(name, "openshift-") }

// Namespace reads a namespace or its Project. It is nil if there is none.
func (v *View) Namespace(ctx context.Context, name string) (manifest.Live, error) {
	if v.Assumed(name) {
		return v.Get(ctx, Ref{Resource: Namespaces, Name: name})
	}
	ref, err := v.namespaceRef(ctx, name)
	if err != nil {
		return nil, err
	}
	return v.Get(ctx, ref)
}

// AssumeNamespace makes the view show an empty namespace that does not exist.
func (v *View) AssumeNamespace(name string) {
	v.assumed = name
	v.remember(Ref{Resource: Namespaces, Name: name}, manifest.Live{"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": name}})
}

// Assumed reports whether the namespace exists only in the view.
func (v *View) Assumed(name string) bool { return name != "" && v.assumed == name }

// isNew reports whether a namespace holds only what the view has put there.
func (v *View) isNew(name string) bool { return v.Assumed(name) || name != "" && v.created == name }

// CreateNamespace creates a bare namespace. One that exists counts as created.
func (v *View) CreateNamespace(ctx context.Context, name string, mode Mode) error {
	read, err := v.namespaceRef(ctx, name)
	if err != nil {
		return err
	}
	write := Ref{Resource: Namespaces, Name: name}
	if read.Group == Project.Group && !reserved(name) {
		if mode == DryRun {
			return nil // OpenShift does not promise to honour a dry run of a project request.
		}
		write.Resource = Resource{Group: Project.Group, Version: read.Version, Kind: "ProjectRequest", Plural: "projectrequests"}
	}
	body := manifest.Live{"apiVersion": write.APIVersion(), "kind": write.Kind, "metadata": map[string]any{"name": name}}
	created, err := v.Client.Create(ctx, write, body, mode)
	switch {
	case apierrors.IsAlreadyExists(err):
		_, err = v.Reread(ctx, read)
	case err == nil && mode == Real:
		v.remember(read, created)
		// OpenShift fills a project from a template.
		if read.Group != Project.Group {
			v.created = name
		}
	}
	return err
}

// DeleteNamespace starts the deletion of the namespace that was read as seen.
func (v *View) DeleteNamespace(ctx context.Context, seen manifest.Live, mode Mode) error {
	ref, err := v.namespaceRef(ctx, seen.Name())
	if err != nil {
		return err
	}
	if reserved(ref.Name) {
		ref.Resource = Namespaces
	}
	return v.Change(ctx, ref, func(live manifest.Live) error {
		if live == nil || live.Terminating() {
			return nil
		}
		return v.Delete(ctx, ref, live, metav1.DeletePropagationBackground, mode)
	})
}

// AwaitNamespace is the error of a step whose namespace another step has yet to make.
func AwaitNamespace(name string) error { return fault.Waitf("namespace %s does not exist yet", name) }
