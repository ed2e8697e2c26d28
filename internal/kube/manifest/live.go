package manifest

import (
	"encoding/json"
	"slices"
)

// Live is an object as decoded from the API server, with numbers as
// json.Number. Its methods return the zero value for what is not there.
type Live map[string]any

// Owner is one of an object's owner references.
type Owner struct {
	APIVersion, Kind, Name, UID string
	Controller                  bool
}

// Get returns the value at a path of keys.
func (l Live) Get(path ...string) any {
	var v any = map[string]any(l)
	for _, key := range path {
		parent, _ := v.(map[string]any)
		v = parent[key]
	}
	return v
}

// String returns the string at a path of keys.
func (l Live) String(path ...string) string {
	s, _ := l.Get(path...).(string)
	return s
}

// Int returns the integer at a path of keys.
func (l Live) Int(path ...string) int64 {
	number, _ := l.Get(path...).(json.Number)
	n, _ := number.Int64()
	return n
}

// Items returns the objects in the list at a path of keys.
func (l Live) Items(path ...string) (objects []Live) {
	list, _ := l.Get(path...).([]any)
	for _, item := range list {
		if object, ok := item.(map[string]any); ok {
			objects = append(objects, object)
		}
	}
	return objects
}

// APIVersion returns apiVersion.
func (l Live) APIVersion() string { return l.String("apiVersion") }

// Group returns the API group, which is empty for the core group.
func (l Live) Group() string { return groupOf(l.APIVersion()) }

// Kind returns kind.
func (l Live) Kind() string { return l.String("kind") }

// Name returns metadata.name.
func (l Live) Name() string { return l.String("metadata", "name") }

// Namespace returns metadata.namespace.
func (l Live) Namespace() string { return l.String("metadata", "namespace") }

// UID returns metadata.uid.
func (l Live) UID() string { return l.String("metadata", "uid") }

// ResourceVersion returns metadata.resourceVersion.
func (l Live) ResourceVersion() string { return l.String("metadata", "resourceVersion") }

// Annotation returns the value of an annotation.
func (l Live) Annotation(key string) string { return l.String("metadata", "annotations", key) }

// Label returns the value of a label.
func (l Live) Label(key string) string { return l.String("metadata", "labels", key) }

// LastApplied returns the manifest in LastAppliedKey, or nil if that is missing or unreadable.
func (l Live) LastApplied() (last Live) {
	if Decode([]byte(l.Annotation(LastAppliedKey)), &last) != nil {
		return nil
	}
	return last
}

// Terminating reports whether the object's deletion has begun.
func (l Live) Terminating() bool { return l.String("metadata", "deletionTimestamp") != "" }

// Owners returns metadata.ownerReferences.
func (l Live) Owners() []Owner {
	var owners []Owner
	for _, ref := range l.Items("metadata", "ownerReferences") {
		controller, _ := ref["controller"].(bool)
		owners = append(owners, Owner{
			APIVersion: ref.APIVersion(),
			Kind:       ref.Kind(),
			Name:       ref.String("name"),
			UID:        ref.String("uid"),
			Controller: controller,
		})
	}
	return owners
}

// OwnedBy reports whether owner, and no earlier object of its name, is among the owners.
func (l Live) OwnedBy(owner Live) bool {
	return slices.ContainsFunc(l.Owners(), func(o Owner) bool { return o.UID == owner.UID() })
}
