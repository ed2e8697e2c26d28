package manifest

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"qfleet/internal/py"
)

// place is a position in an object, with what is known of how the API server
// stores the value there. A built-in kind passes through a Go type, which decides
// what is omitted and respelled; a custom resource is stored as it was sent.
type place struct {
	kind        string
	path        string
	key, parent string         // the last two keys of path
	siblings    map[string]any // the live mapping that holds key

	storage storage
	typ     reflect.Type // for typed storage
	owner   string       // for a struct's field: the struct's name, or failing that the kind
}

type storage int

const (
	verbatim  storage = iota // kept as sent
	typed                    // through typ
	guessed                  // through a Go type that client-go does not have
	discarded                // not a field of its struct
)

// guessedGroups are served by API servers written in Go, from types outside
// client-go. OpenShift's other groups are custom resources.
var guessedGroups = []string{
	"apiextensions.k8s.io", "apiregistration.k8s.io",
	"apps.openshift.io", "authorization.openshift.io", "build.openshift.io", "image.openshift.io",
	"oauth.openshift.io", "project.openshift.io", "route.openshift.io", "template.openshift.io", "user.openshift.io",
}

func rootOf(live Live) place {
	root := place{kind: live.Kind()}
	if t, ok := scheme.Scheme.AllKnownTypes()[schema.FromAPIVersionAndKind(live.APIVersion(), root.kind)]; ok {
		root.storage, root.typ = typed, t
	} else if slices.Contains(guessedGroups, groupOf(live.APIVersion())) {
		root.storage = guessed
	}
	return root
}

// member returns the place of key, given the live mapping at p.
func (p place) member(key string, live map[string]any) place {
	m := place{kind: p.kind, path: py.JoinPath(p.path, key), key: key, parent: p.key, siblings: live}
	switch t := p.valueType(); {
	case m.path == "metadata":
		m.storage, m.typ, m.owner = typed, reflect.TypeFor[metav1.ObjectMeta](), p.kind
	case p.storage == guessed:
		m.storage, m.owner = guessed, p.kind
		if m.typ = m.embeddedType(); m.typ != nil {
			m.storage = typed
		}
	case t == nil || t == reflect.TypeFor[runtime.RawExtension]():
	case t.Kind() == reflect.Map:
		m.storage, m.typ = typed, t.Elem()
	case t.Kind() == reflect.Struct:
		m.storage, m.owner = discarded, t.Name()
		if m.typ = fieldsOf(t)[key]; m.typ != nil {
			m.storage = typed
		}
	}
	return m
}

// embeddedType knows the parts of guessed kinds that are of Kubernetes' own types.
func (p place) embeddedType() reflect.Type {
	switch {
	case p.kind == "DeploymentConfig" && p.path == "spec.template":
		return reflect.TypeFor[*corev1.PodTemplateSpec]()
	case slices.Contains([]string{"labels", "annotations", "nodeSelector", "selector"}, p.key) && p.parent != "properties":
		return reflect.TypeFor[map[string]string]()
	}
	return nil
}

func (p place) item(i int) place {
	item := place{kind: p.kind, path: p.path + "[" + strconv.Itoa(i) + "]", key: p.key, parent: p.parent}
	if t := p.valueType(); t != nil && t.Kind() == reflect.Slice {
		item.storage, item.typ = typed, t.Elem()
	} else if p.storage == guessed {
		item.storage = guessed
	}
	return item
}

// valueType is typ without its pointer.
func (p place) valueType() reflect.Type {
	if p.typ != nil && p.typ.Kind() == reflect.Pointer {
		return p.typ.Elem()
	}
	return p.typ
}

var structFields sync.Map // reflect.Type -> map[string]reflect.Type

// fieldsOf returns the types of a struct's fields by their names in JSON.
func fieldsOf(t reflect.Type) map[string]reflect.Type {
	if cached, ok := structFields.Load(t); ok {
		return cached.(map[string]reflect.Type)
	}
	fields := map[string]reflect.Type{}
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name != "" {
			fields[name] = field.Type
		} else if field.Anonymous && field.Type.Kind() == reflect.Struct {
			maps.Copy(fields, fieldsOf(field.Type))
		}
	}
	structFields.Store(t, fields)
	return fields
}
