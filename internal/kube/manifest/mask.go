package manifest

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"qfleet/internal/base/words"
)

// HiddenKey stands in for a key that may not be shown. Masked numbers them.
const HiddenKey = hiddenKeyPrefix + ")"

const hiddenKeyPrefix = "(hidden key"

// IsHiddenKey reports whether Masked has put key in the place of another.
func IsHiddenKey(key string) bool { return strings.HasPrefix(key, hiddenKeyPrefix) }

// HasSecretFields reports whether an object has fields that are secret wherever they came from.
func (l Live) HasSecretFields() bool {
	return l.Kind() == "Secret" || l.Get("spec", "tls", "key") != nil
}

// Masked returns body, which Stamped made of the object, without what is secret.
func (o *Object) Masked(ctx context.Context, body Live) Live {
	if !o.Sensitive {
		return body
	}
	public := body
	if o.Decoy != nil {
		public = outline(body)
		if placeholder := o.Decoy(ctx); placeholder != nil {
			if plain, err := placeholder.Stamped(Stamp{}, time.Time{}); err == nil {
				public = plain
			}
		}
	}
	masked, _ := keepShared(map[string]any(body), map[string]any(public)).(map[string]any)
	metadata, _ := masked["metadata"].(map[string]any)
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

// outline is what is known to be public of an object whose placeholder cannot be made:
// its identity, and the usual sections.
func outline(body Live) Live {
	stamps := map[string]any{IntegrationKey: nil, VersionKey: nil, HashKey: nil, UpdateKey: nil}
	public := Live{
		"apiVersion": body["apiVersion"], "kind": body["kind"], "spec": nil, "type": nil, "data": nil, "stringData": nil, "binaryData": nil,
		"metadata": map[string]any{"name": body.Name(), "labels": nil, "annotations": stamps},
	}
	return public
}

// keepShared copies value, hiding the values and keys that public has not in the same place.
func keepShared(value, public any) any {
	switch v := value.(type) {
	case map[string]any:
		other, _ := public.(map[string]any)
		clone := make(map[string]any, len(v))
		for i, key := range slices.Sorted(maps.Keys(v)) {
			shown := key
			if _, shared := other[key]; !shared && key != CallerKey && key != "namespace" {
				shown = hiddenKey(i)
			}
			clone[shown] = keepShared(v[key], other[key])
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
			clone[i] = keepShared(item, twin)
		}
		return clone
	case string, json.Number, bool:
		if !reflect.DeepEqual(value, public) {
			return words.Hidden
		}
	}
	return value
}

// hideSecretFields hides, in place, the fields that are secret wherever they came from.
func hideSecretFields(object Live) {
	if tls, ok := object.Get("spec", "tls").(map[string]any); ok && tls["key"] != nil {
		tls["key"] = words.Hidden
	}
	if annotations, ok := object.Get("metadata", "annotations").(map[string]any); ok && annotations[LastAppliedKey] != nil {
		annotations[LastAppliedKey] = words.Hidden
	}
	if object.Kind() != "Secret" {
		return
	}
	// A slip in the YAML can put a value anywhere, so only what a Secret has is shown.
	for i, field := range slices.Sorted(maps.Keys(object)) {
		values, isMapping := object[field].(map[string]any)
		switch {
		case slices.Contains([]string{"apiVersion", "kind", "metadata", "type", "immutable"}, field):
		case (field == "data" || field == "stringData") && isMapping:
			hideValues(values)
		case secretKey.MatchString(field):
			object[field] = words.Hidden
		default:
			delete(object, field)
			object[hiddenKey(i)] = words.Hidden
		}
	}
}

var secretKey = regexp.MustCompile(`^[-._a-zA-Z0-9]+$`)

// IsSecretKey reports whether a Secret can have the key.
func IsSecretKey(key string) bool { return secretKey.MatchString(key) }

func hiddenKey(index int) string { return fmt.Sprintf("%s %d)", hiddenKeyPrefix, index+1) }

func hideValues(values map[string]any) {
	for i, key := range slices.Sorted(maps.Keys(values)) {
		delete(values, key)
		if !secretKey.MatchString(key) {
			key = hiddenKey(i)
		}
		values[key] = words.Hidden
	}
}
