// Package manifest reads, stamps and hashes one Kubernetes object, in a way
// that lets qfleet and qontract-reconcile take over from each other.
package manifest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"qfleet/internal/compat/py"
)

// Object is a wanted object. No method changes Body, and no error quotes a
// value of it other than the kind, the name and container names.
type Object struct {
	Body      *py.Dict
	Source    string // the file it came from
	Sensitive bool   // it holds secret values
	// Decoy, if set, makes the object again from made-up secrets. What differs
	// between the two is what depends on a secret.
	Decoy func(context.Context) *Object
}

// ParseBody reads a resource file or a rendered template, and drops its $schema.
func ParseBody(text []byte) (*py.Dict, error) {
	v, err := py.ParseManifest(text)
	if err != nil {
		return nil, err
	}
	return BodyOf(v)
}

// BodyOf is ParseBody for a document that has been parsed.
func BodyOf(v any) (*py.Dict, error) {
	if v == nil {
		return nil, errors.New("the document is empty")
	}
	body, err := asDict(v, "the document")
	if err != nil {
		return nil, err
	}
	body.Delete("$schema")
	return body, nil
}

// New checks the kind, the name and the container names of body. Whether it can
// be hashed and sent shows in Hash and Stamped.
func New(body *py.Dict, source string) (*Object, error) {
	o := &Object{Body: body, Source: source}
	if o.Kind() == "" {
		return nil, errors.New("kind must be a non-empty string")
	}
	if err := o.CheckName(); err != nil {
		return nil, err
	}
	if err := checkContainers(body); err != nil {
		return nil, fmt.Errorf("%s %q: %w", o.Kind(), o.Name(), err)
	}
	o.Sensitive = o.Kind() == "Secret"
	return o, nil
}

var freelyNamedKinds = []string{"Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"}

// CheckName reports why the object cannot have its name, if it cannot.
func (o *Object) CheckName() error {
	if o.Name() == "" {
		return fmt.Errorf("%s: metadata.name must be a non-empty string", o.Kind())
	}
	if !slices.Contains(freelyNamedKinds, o.Kind()) && len(validation.IsDNS1123Subdomain(o.Name())) > 0 {
		return fmt.Errorf("%s %q: metadata.name must be a DNS-1123 subdomain: at most 253 lower-case letters, digits, '-' and '.', with a letter or digit at the ends of each part", o.Kind(), o.Name())
	}
	return nil
}

// CheckContainerName is CheckName for a container.
func CheckContainerName(name string) error {
	if len(validation.IsDNS1123Label(name)) > 0 {
		return fmt.Errorf("the container name %q must be a DNS-1123 label: at most 63 lower-case letters, digits and '-', with a letter or digit at each end", name)
	}
	return nil
}

// checkContainers passes over any other shape of spec.template, which a custom resource may have.
func checkContainers(body *py.Dict) error {
	const path = "spec.template.spec"
	parent, _ := py.At(body, "spec", "template", "spec").(*py.Dict)
	containers, err := asDicts(py.At(parent, "containers"), path+".containers")
	if err != nil {
		return err
	}
	for i, container := range containers {
		name, ok := py.At(container, "name").(string)
		if !ok {
			return fmt.Errorf("%s.containers[%d].name must be a string", path, i)
		}
		if err := CheckContainerName(name); err != nil {
			return err
		}
	}
	return nil
}

// Kind returns kind.
func (o *Object) Kind() string { return text(o.Body, "kind") }

// APIVersion returns apiVersion.
func (o *Object) APIVersion() string { return text(o.Body, "apiVersion") }

// Group returns the API group, which is empty for the core group.
func (o *Object) Group() string { return groupOf(o.APIVersion()) }

// Name returns metadata.name, or for a PipelineRun without one, its
// generateName less the last character.
func (o *Object) Name() string {
	metadata, _ := py.At(o.Body, "metadata").(*py.Dict)
	if o.Kind() == "PipelineRun" && !metadata.Has("name") {
		prefix := text(metadata, "generateName")
		return prefix[:max(len(prefix)-1, 0)]
	}
	return text(metadata, "name")
}

// Namespace returns metadata.namespace, which most manifests leave out.
func (o *Object) Namespace() string { return text(o.Body, "metadata", "namespace") }

// Annotation returns the value of an annotation, if that is a string.
func (o *Object) Annotation(key string) string { return text(o.Body, "metadata", "annotations", key) }

func groupOf(apiVersion string) string {
	if group, _, ok := strings.Cut(apiVersion, "/"); ok {
		return group
	}
	return ""
}
