package apply

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"

	"qfleet/internal/fault"
	"qfleet/internal/kube"
	"qfleet/internal/manifest"
)

var errNoPatch = errors.New("the manifest cannot be merged into the live object; is a field of the wrong type, or a list item without its name?")

// withLastApplied adds the annotation by which oc, and we, know later what was
// set and may be removed.
func withLastApplied(body manifest.Live) manifest.Live {
	body = withAnnotations(body, func(a map[string]any) { delete(a, manifest.LastAppliedKey) })
	text, _ := json.Marshal(respelled(map[string]any(body))) // It came from JSON.
	return withAnnotations(body, func(a map[string]any) { a[manifest.LastAppliedKey] = string(text) + "\n" })
}

// respelled writes floats as oc does once it has decoded them: 1.0 becomes 1.
func respelled(value any) any {
	return rewrite(value, false, func(v any, _ bool) (any, bool) {
		if number, ok := v.(json.Number); ok && bytes.ContainsAny([]byte(number), ".eE") {
			if float, err := number.Float64(); err == nil {
				return float, true
			}
		}
		return v, true
	})
}

// forCreating copies an object without its nulls.
func forCreating(body manifest.Live) manifest.Live {
	clean, _ := rewrite(map[string]any(body), false, func(v any, _ bool) (any, bool) { return v, v != nil }).(map[string]any)
	dropServerFields(clean)
	return clean
}

// dropServerFields is for manifests that were exported from a cluster, and so
// have the identity of another object.
func dropServerFields(object manifest.Live) {
	for _, key := range []string{"uid", "resourceVersion", "creationTimestamp", "generation", "managedFields", "selfLink"} {
		delete(metadata(object), key)
	}
}

// mergeAt is the patch that sets one field.
func mergeAt(value any, path ...string) kube.Patch {
	body := map[string]any{path[len(path)-1]: value}
	for i := len(path) - 2; i >= 0; i-- {
		body = map[string]any{path[i]: body}
	}
	return kube.Patch{Body: body}
}

// rewrite copies a value, passing each scalar field through edit, which may drop it.
func rewrite(value any, inList bool, edit func(scalar any, inList bool) (any, bool)) any {
	switch v := value.(type) {
	case map[string]any:
		clone := make(map[string]any, len(v))
		for key, field := range v {
			switch field.(type) {
			case map[string]any, []any:
				clone[key] = rewrite(field, inList, edit)
			default:
				if edited, keep := edit(field, inList); keep {
					clone[key] = edited
				}
			}
		}
		return clone
	case []any:
		clone := make([]any, len(v))
		for i, item := range v {
			clone[i] = rewrite(item, true, edit)
		}
		return clone
	}
	edited, _ := edit(value, inList)
	return edited
}

// threeWay makes the patch that sets what body has, removes what the last apply
// had and body has not, and leaves alone what others added.
func threeWay(live, body manifest.Live) (kube.Patch, error) {
	before, after := forPatching(lastApplied(live)), forPatching(body)
	typed, err := newTyped(body)
	if err != nil {
		return kube.Patch{Body: mergePatch(before, after, live)}, nil //nolint:nilerr // Not a built-in kind.
	}
	patch := kube.Patch{Strategic: true}
	if patch.Body, err = strategicPatch(typed, before, after, live); err != nil {
		return patch, fault.Permanent("%w (%w)", errNoPatch, err)
	}
	return patch, nil
}

// lastApplied is empty if the annotation is missing or unreadable.
func lastApplied(live manifest.Live) (last manifest.Live) {
	if text := live.Annotation(manifest.LastAppliedKey); text == "" || manifest.Decode([]byte(text), &last) != nil || last == nil {
		return manifest.Live{}
	}
	return last
}

// newTyped returns the Go type of an object, and fails unless its kind is built in.
func newTyped(object manifest.Live) (any, error) {
	return scheme.Scheme.New(schema.FromAPIVersionAndKind(object.APIVersion(), object.Kind()))
}

// forPatching takes out of an object what would do harm in a patch.
func forPatching(object manifest.Live) map[string]any {
	// A null removes a field, but in a list that is sent whole it becomes a
	// zero: a limit of no CPU at all, say.
	clean, _ := rewrite(respelled(map[string]any(object)), false, func(v any, inList bool) (any, bool) {
		return v, v != nil || !inList
	}).(map[string]any)
	dropServerFields(clean)
	// The server keeps no stringData, so a key removed from there would stay in data.
	if texts, ok := clean["stringData"].(map[string]any); ok && object.Kind() == "Secret" && object.APIVersion() == "v1" {
		data := map[string]any{}
		if old, ok := clean["data"].(map[string]any); ok {
			maps.Copy(data, old)
		}
		for key, value := range texts {
			if text, ok := value.(string); ok {
				data[key] = base64.StdEncoding.EncodeToString([]byte(text))
				delete(texts, key)
			}
		}
		if clean["data"] = data; len(texts) == 0 {
			delete(clean, "stringData")
		}
	}
	return clean
}

func strategicPatch(typed any, before, after, live map[string]any) (patch map[string]any, err error) {
	// The library asserts the types of merge keys without checking.
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("%v", r)
		}
	}()
	fields, err := strategicpatch.NewPatchMetaFromStruct(typed)
	if err != nil {
		return nil, err
	}
	var texts [3][]byte
	for i, object := range []map[string]any{before, after, live} {
		if texts[i], err = json.Marshal(object); err != nil {
			return nil, err
		}
	}
	text, err := strategicpatch.CreateThreeWayMergePatch(texts[0], texts[1], texts[2], fields, true)
	if err != nil {
		return nil, err
	}
	err = manifest.Decode(text, &patch)
	return patch, err
}

// mergePatch is the three-way patch for kinds whose lists have no known merge
// keys. The library's own passes numbers through float64, and rounds large ones.
func mergePatch(before, after, live map[string]any) map[string]any {
	patch := map[string]any{}
	for key := range before {
		if _, kept := after[key]; !kept {
			patch[key] = nil
		}
	}
	for key, value := range after {
		wanted, wantsMap := value.(map[string]any)
		current, hasMap := live[key].(map[string]any)
		if wantsMap && hasMap {
			earlier, _ := before[key].(map[string]any)
			if inner := mergePatch(earlier, wanted, current); len(inner) > 0 {
				patch[key] = inner
			}
		} else if !reflect.DeepEqual(value, live[key]) {
			patch[key] = value
		}
	}
	return patch
}
