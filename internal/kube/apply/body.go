package apply

import (
	"encoding/json"
	"maps"

	"qfleet/internal/kube"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/kube/merge"
)

// withLastApplied adds the annotation by which oc, and we, know later what was
// set and may be removed.
func withLastApplied(body manifest.Live) manifest.Live {
	body = withoutLastApplied(body)
	text, _ := json.Marshal(merge.Respelled(map[string]any(body))) // It came from JSON.
	return withAnnotations(body, func(a map[string]any) { a[manifest.LastAppliedKey] = string(text) + "\n" })
}

func withoutLastApplied(body manifest.Live) manifest.Live {
	return withAnnotations(body, func(a map[string]any) { delete(a, manifest.LastAppliedKey) })
}

// withStampsOf returns the object with just those stamps that body has.
func withStampsOf(object, body manifest.Live) manifest.Live {
	return withAnnotations(object, func(annotations map[string]any) {
		for _, key := range manifest.ApplyKeys {
			delete(annotations, key)
			if value := body.Annotation(key); value != "" {
				annotations[key] = value
			}
		}
	})
}

// mergeAt is the patch that sets one field.
func mergeAt(value any, path ...string) kube.Patch {
	body := map[string]any{path[len(path)-1]: value}
	for i := len(path) - 2; i >= 0; i-- {
		body = map[string]any{path[i]: body}
	}
	return kube.Patch{Body: body}
}

func metadata(object manifest.Live) map[string]any {
	m, _ := object["metadata"].(map[string]any)
	return m
}

// withAnnotations returns a copy of the object, with a metadata of its own,
// whose annotations have been edited.
func withAnnotations(object manifest.Live, edit func(map[string]any)) manifest.Live {
	meta, annotations := map[string]any{}, map[string]any{}
	maps.Copy(meta, metadata(object))
	if old, ok := meta["annotations"].(map[string]any); ok {
		maps.Copy(annotations, old)
	}
	edit(annotations)
	clone := maps.Clone(object)
	meta["annotations"], clone["metadata"] = annotations, meta
	return clone
}
