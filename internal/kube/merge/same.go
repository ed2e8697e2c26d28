package merge

import (
	"maps"
	"reflect"
	"slices"

	"qfleet/internal/kube/manifest"
)

// SameManifest reports whether a live object was last applied from a manifest like body,
// stamps and restarts aside. It is false if there is no last-applied.
func SameManifest(live, body manifest.Live) bool {
	last := live.LastApplied()
	return last != nil && reflect.DeepEqual(bare(last), bare(body))
}

func bare(body manifest.Live) manifest.Live {
	clean := declared(body)
	template, _ := clean.Get("spec", "template").(map[string]any)
	podMetadata, _ := template["metadata"].(map[string]any)
	annotations, _ := podMetadata["annotations"].(map[string]any)
	maps.DeleteFunc(annotations, func(key string, _ any) bool { return slices.Contains(manifest.RestartKeys, key) })
	if len(annotations) == 0 {
		delete(podMetadata, "annotations")
	}
	return clean
}

// SameButForSecrets is SameManifest, apart from what differs between body and a placeholder that
// was made from other secrets. It is true if there is no last-applied.
func SameButForSecrets(live, body, placeholder manifest.Live) bool {
	last := live.LastApplied()
	return last == nil || sameWherePublic(map[string]any(bare(last)), map[string]any(bare(body)), map[string]any(bare(placeholder)))
}

func sameWherePublic(last, now, placeholder any) bool {
	anyValue := func(_, _ any) bool { return true }
	switch now := now.(type) {
	case map[string]any:
		before, _ := last.(map[string]any)
		madeUp, _ := placeholder.(map[string]any)
		if !maps.EqualFunc(now, madeUp, anyValue) {
			return true
		}
		same := maps.EqualFunc(now, before, anyValue)
		for key := range now {
			same = same && sameWherePublic(before[key], now[key], madeUp[key])
		}
		return same
	case []any:
		before, _ := last.([]any)
		madeUp, _ := placeholder.([]any)
		if len(now) != len(madeUp) {
			return true
		}
		same := len(now) == len(before)
		for i := range now {
			same = same && sameWherePublic(before[i], now[i], madeUp[i])
		}
		return same
	}
	return !reflect.DeepEqual(now, placeholder) || reflect.DeepEqual(now, last)
}
