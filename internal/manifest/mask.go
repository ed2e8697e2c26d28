package manifest

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"
)

// Hidden stands in for a value that may not be shown.
const Hidden = "(hidden)"

// Masked returns body, which Stamped made of the object, without what is secret.
func (o *Object) Masked(ctx context.Context, body Live) Live {
	if !o.Sensitive {
		return body
	}
	public := body
	if o.Decoy != nil {
		// Without a decoy, nothing is known to be public but the identity.
		public = Live{"apiVersion": body["apiVersion"], "kind": body["kind"]}
		if decoy := o.Decoy(ctx); decoy != nil {
			if plain, err := decoy.Stamped(Stamp{}, time.Time{}); err == nil {
				public = plain
			}
		}
	}
	masked, _ := keepShared(map[string]any(body), map[string]any(public), o.Decoy != nil && public["metadata"] != nil).(map[string]any)
	metadata, _ := masked["metadata"].(map[string]any)
	if public["metadata"] == nil {
		metadata["name"] = body.Name()
	}
	if annotations, ok := metadata["annotations"].(map[string]any); ok {
		for _, key := range []string{IntegrationKey, VersionKey, HashKey, UpdateKey, CallerKey} {
			if value := body.Annotation(key); value != "" {
				annotations[key] = value
			}
		}
	}
	hideSecretFields(masked)
	return masked
}

// keepShared copies value, hiding whatever public has not in the same place.
// With keys set, that goes for the keys of mappings too.
func keepShared(value, public any, keys bool) any {
	switch v := value.(type) {
	case map[string]any:
		other, _ := public.(map[string]any)
		clone := make(map[string]any, len(v))
		for i, key := range slices.Sorted(maps.Keys(v)) {
			shown := key
			if _, shared := other[key]; keys && !shared && key != CallerKey && key != "namespace" {
				shown = fmt.Sprintf("(hidden key %d)", i+1)
			}
			clone[shown] = keepShared(v[key], other[key], keys)
		}
		return clone
	case []any:
		other, _ := public.([]any)
		clone := make([]any, len(v))
		for i, item := range v {
			var twin any
			if i < len(other) {
				twin = other[i]
			}
			clone[i] = keepShared(item, twin, keys)
		}
		return clone
	case string, json.Number, bool:
		if !reflect.DeepEqual(value, public) {
			return Hidden
		}
	}
	return value
}

// hideSecretFields hides, in place, the fields that are secret wherever they came from.
func hideSecretFields(object Live) {
	if tls, ok := object.Get("spec", "tls").(map[string]any); ok && tls["key"] != nil {
		tls["key"] = Hidden
	}
	if object.Kind() != "Secret" {
		return
	}
	for _, field := range []string{"data", "stringData"} {
		if values, ok := object[field].(map[string]any); ok {
			for key := range values {
				values[key] = Hidden
			}
		} else if object[field] != nil {
			object[field] = Hidden
		}
	}
}
