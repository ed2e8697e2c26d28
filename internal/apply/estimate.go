package apply

import (
	"encoding/json"
	"errors"
	"maps"

	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"qfleet/internal/manifest"
	"qfleet/internal/plan"
)

// estimate works out, without the server, what applying body makes of live.
func estimate(live, body manifest.Live) plan.Preview {
	if live == nil {
		return plan.Preview{After: forCreating(body)}
	}
	after, err := mergeStrategically(live, body)
	if err != nil {
		after = merge(live, mergePatch(forPatching(lastApplied(live)), forPatching(body), live))
	}
	// Both sides are respelled or neither, so that only real differences remain.
	typedBefore, errBefore := throughType(live)
	typedAfter, errAfter := throughType(after)
	if errBefore == nil && errAfter == nil {
		return plan.Preview{Before: typedBefore, After: typedAfter}
	}
	var plain manifest.Live
	text, _ := json.Marshal(after) // It came from JSON.
	_ = manifest.Decode(text, &plain)
	return plan.Preview{Before: live, After: plain}
}

func mergeStrategically(live, body manifest.Live) (after manifest.Live, err error) {
	// The library asserts the types of merge keys without checking.
	defer func() {
		if recover() != nil {
			err = errNoPatch
		}
	}()
	typed, err := newTyped(body)
	if err != nil {
		return nil, err
	}
	patch, err := threeWay(live, body)
	original, errLive := json.Marshal(live)
	change, errPatch := json.Marshal(patch.Body)
	if err := errors.Join(err, errLive, errPatch); err != nil {
		return nil, err
	}
	text, err := strategicpatch.StrategicMergePatch(original, change, typed)
	if err != nil {
		return nil, err
	}
	err = manifest.Decode(text, &after)
	return after, err
}

// merge applies a JSON merge patch to a copy of an object.
func merge(object, patch map[string]any) map[string]any {
	merged := map[string]any{}
	maps.Copy(merged, object)
	for key, value := range patch {
		switch value := value.(type) {
		case nil:
			delete(merged, key)
		case map[string]any:
			inner, _ := merged[key].(map[string]any)
			merged[key] = merge(inner, value)
		default:
			merged[key] = value
		}
	}
	return merged
}

// throughType spells a built-in object as the server would: 1024Mi as 1Gi, and
// most zeros not at all.
func throughType(object manifest.Live) (spelled manifest.Live, _ error) {
	typed, err := newTyped(object)
	if err != nil {
		return nil, err
	}
	text, _ := json.Marshal(object) // It came from JSON.
	if err := json.Unmarshal(text, typed); err != nil {
		return nil, err
	}
	if text, err = json.Marshal(typed); err != nil {
		return nil, err
	}
	err = manifest.Decode(text, &spelled)
	return spelled, err
}
