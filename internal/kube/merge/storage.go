package merge

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"qfleet/internal/kube/manifest"
)

// storage is how the API server keeps a value. A built-in kind passes through a Go type,
// which decides what is omitted and respelled; a custom resource is stored as it was sent.
type storage int

const (
	verbatim storage = iota // kept as sent
	typed                   // through a known Go type
	guessed                 // through a Go type that client-go does not have
)

// guessedGroups are served by API servers written in Go, from types outside
// client-go. OpenShift's other groups are custom resources.
var guessedGroups = []string{
	"apiextensions.k8s.io", "apiregistration.k8s.io",
	"apps.openshift.io", "authorization.openshift.io", "build.openshift.io", "image.openshift.io",
	"oauth.openshift.io", "project.openshift.io", "route.openshift.io", "template.openshift.io", "user.openshift.io",
}

// builtIn is not client-go's global scheme, to which other libraries add.
var builtIn = sync.OnceValue(func() map[schema.GroupVersionKind]reflect.Type {
	own := runtime.NewScheme()
	utilruntime.Must(scheme.AddToScheme(own))
	return own.AllKnownTypes()
})

// GoTypes returns the types of the built-in kinds. The map must not be changed.
func GoTypes() map[schema.GroupVersionKind]reflect.Type { return builtIn() }

// GoType returns the type of an object, or nil unless its kind is built in.
func GoType(object manifest.Live) reflect.Type {
	return builtIn()[schema.FromAPIVersionAndKind(object.APIVersion(), object.Kind())]
}

// shape is what is known of a value's type.
type shape struct {
	storage storage
	typ     reflect.Type // for typed storage
	// structName is that of the struct whose field this is, or failing that the kind.
	structName string
	// entry marks a member of a map or a list, as against a field of a struct.
	entry bool
	// merges marks a list that a strategic merge patch merges: by mergeKey, or as a set.
	merges   bool
	mergeKey string
}

func rootShape(live manifest.Live) shape {
	if t := GoType(live); t != nil {
		return shape{storage: typed, typ: t}
	}
	if slices.Contains(guessedGroups, live.Group()) {
		return shape{storage: guessed}
	}
	return shape{}
}

// memberShape is the shape of a key of the mapping at p.
func (p place) memberShape(key string) shape {
	t := p.valueType()
	switch {
	case key == "metadata" && len(p.path) == 0:
		return shape{storage: typed, typ: reflect.TypeFor[metav1.ObjectMeta](), structName: p.kind}
	case p.storage == guessed:
		if embedded := p.embeddedType(key); embedded != nil {
			return shape{storage: typed, typ: embedded, structName: p.kind}
		}
		return shape{storage: guessed, structName: p.kind}
	case t == nil || t == reflect.TypeFor[runtime.RawExtension]():
		return shape{entry: p.key == "labels" || p.key == "annotations"}
	case t.Kind() == reflect.Map:
		return shape{storage: typed, typ: t.Elem(), entry: true}
	case t.Kind() == reflect.Struct:
		return fieldsOf(t)[key].in(t) // One that client-go lacks may be newer, or misspelt.
	}
	return shape{}
}

func (s shape) in(parent reflect.Type) shape {
	s.structName = parent.Name()
	return s
}

// embeddedType knows the parts of guessed kinds that are of Kubernetes' own types.
func (p place) embeddedType(key string) reflect.Type {
	switch {
	case p.kind == "DeploymentConfig" && len(p.path) == 1 && p.key == "spec" && key == "template":
		return reflect.TypeFor[*corev1.PodTemplateSpec]()
	case slices.Contains([]string{"labels", "annotations", "nodeSelector", "selector"}, key) && p.key != "properties":
		return reflect.TypeFor[map[string]string]()
	}
	return nil
}

func (p place) itemShape() shape {
	if t := p.valueType(); t != nil && t.Kind() == reflect.Slice {
		return shape{storage: typed, typ: t.Elem(), entry: true}
	}
	if p.storage == guessed {
		return shape{storage: guessed, entry: true}
	}
	return shape{entry: true}
}

// valueType is typ without its pointer.
func (s shape) valueType() reflect.Type {
	if s.typ != nil && s.typ.Kind() == reflect.Pointer {
		return s.typ.Elem()
	}
	return s.typ
}

var fieldTypes sync.Map // reflect.Type -> map[string]reflect.Type

// FieldTypes returns the types of a struct's fields by their names in JSON. The map must not be changed.
func FieldTypes(t reflect.Type) map[string]reflect.Type {
	if cached, ok := fieldTypes.Load(t); ok {
		return cached.(map[string]reflect.Type)
	}
	types := map[string]reflect.Type{}
	for name, field := range fieldsOf(t) {
		types[name] = field.typ
	}
	fieldTypes.Store(t, types)
	return types
}

var structFields sync.Map // reflect.Type -> map[string]shape

// fieldsOf returns a struct's fields by their names in JSON.
func fieldsOf(t reflect.Type) map[string]shape {
	if cached, ok := structFields.Load(t); ok {
		return cached.(map[string]shape)
	}
	fields := map[string]shape{}
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name != "" {
			merges := strings.Contains(field.Tag.Get("patchStrategy"), "merge")
			fields[name] = shape{storage: typed, typ: field.Type, merges: merges, mergeKey: field.Tag.Get("patchMergeKey")}
		} else if field.Anonymous && field.Type.Kind() == reflect.Struct {
			maps.Copy(fields, fieldsOf(field.Type))
		}
	}
	structFields.Store(t, fields)
	return fields
}
