package merge

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"qfleet/internal/kube/manifest"
)

// serverMetadata is in manifests that were exported from a cluster, and so have the identity of another object.
var serverMetadata = []string{
	"uid", "resourceVersion", "creationTimestamp", "generation", "managedFields", "selfLink",
	"deletionTimestamp", "deletionGracePeriodSeconds",
}

// isNotDeclarable marks the stamps, and the annotations that belong to controllers.
func isNotDeclarable(kind, annotation string) bool {
	return slices.Contains(manifest.ApplyKeys, annotation) ||
		kind == "Deployment" && annotation == "deployment.kubernetes.io/revision" ||
		kind == "OperatorGroup" && annotation == "olm.providedAPIs"
}

// declared copies a manifest, with its fields where the server keeps them.
func declared(body manifest.Live) manifest.Live {
	clean, _ := Respelled(map[string]any(body)).(map[string]any)
	if body.Kind() == "Secret" && body.APIVersion() == "v1" {
		foldStringData(clean)
	}
	if metadata, ok := clean["metadata"].(map[string]any); ok {
		maps.DeleteFunc(metadata, func(key string, _ any) bool { return slices.Contains(serverMetadata, key) })
		delete(metadata, "namespace")
		annotations, _ := metadata["annotations"].(map[string]any)
		maps.DeleteFunc(annotations, func(key string, _ any) bool { return isNotDeclarable(body.Kind(), key) })
		if annotations == nil {
			metadata["annotations"] = map[string]any{}
		}
	}
	return clean
}

// foldStringData leaves what is no text where it is, for the server to refuse.
func foldStringData(secret map[string]any) {
	texts, _ := secret["stringData"].(map[string]any)
	if len(texts) == 0 {
		return
	}
	data, ok := secret["data"].(map[string]any)
	if !ok {
		data = map[string]any{}
		secret["data"] = data
	}
	for key, value := range texts {
		if text, ok := value.(string); ok {
			data[key] = base64.StdEncoding.EncodeToString([]byte(text))
			delete(texts, key)
		}
	}
}

// ForCreating copies an object as kubectl would create it: without nulls, and the server's own metadata.
func ForCreating(body manifest.Live) manifest.Live {
	clean, _ := withoutNulls(Respelled(map[string]any(body))).(map[string]any)
	metadata, _ := clean["metadata"].(map[string]any)
	maps.DeleteFunc(metadata, func(key string, _ any) bool { return slices.Contains(serverMetadata, key) })
	return clean
}

// Respelled copies a value, with floats as kubectl writes them once it has decoded them: 1.0 becomes 1.
func Respelled(value any) any {
	return mapValues(value, func(v any) (any, bool) {
		number, ok := v.(json.Number)
		if !ok || !strings.ContainsAny(number.String(), ".eE") {
			return v, true
		}
		float, err := number.Float64()
		if err != nil {
			return v, true
		}
		text, _ := json.Marshal(float) // It is finite.
		return json.Number(text), true
	})
}

// withoutNulls copies a value. Sent in a list, a null would become a zero: a limit of no CPU at all, say.
func withoutNulls(value any) any {
	return mapValues(value, func(v any) (any, bool) { return v, v != nil })
}

// mapValues copies a value, passing each scalar through edit, which may drop it from a mapping.
func mapValues(value any, edit func(scalar any) (_ any, keep bool)) any {
	switch v := value.(type) {
	case map[string]any:
		clone := make(map[string]any, len(v))
		for key, field := range v {
			if !isScalar(field) {
				clone[key] = mapValues(field, edit)
			} else if edited, keep := edit(field); keep {
				clone[key] = edited
			}
		}
		return clone
	case []any:
		clone := make([]any, len(v))
		for i, item := range v {
			clone[i] = mapValues(item, edit)
		}
		return clone
	}
	edited, _ := edit(value)
	return edited
}
