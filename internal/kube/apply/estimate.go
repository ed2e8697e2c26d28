package apply

import (
	"encoding/json"
	"reflect"

	"qfleet/internal/kube/manifest"
	"qfleet/internal/kube/merge"
	"qfleet/internal/plan"
)

// estimate works out, without the server, what applying body makes of live.
func estimate(live, body manifest.Live) plan.Preview {
	if live == nil {
		return plan.Preview{After: merge.ForCreating(body)}
	}
	// In a reset, the defaults would seem to go, as nothing fills them in again.
	after := merge.Merge(live, body, merge.Options{}).Object
	after["apiVersion"] = body.APIVersion()
	live, after = merge.WithoutDefaults(live, after)
	// Both sides are respelled or neither, so that only real differences remain.
	typedBefore, typedAfter := throughType(live), throughType(after)
	if typedBefore != nil && typedAfter != nil {
		return plan.Preview{Before: typedBefore, After: typedAfter}
	}
	return plan.Preview{Before: live, After: after}
}

// throughType spells a built-in object as the server would: 1024Mi as 1Gi, and
// most zeros not at all. It is nil for any other object.
func throughType(object manifest.Live) (spelled manifest.Live) {
	goType := merge.GoType(object)
	if goType == nil {
		return nil
	}
	typed := reflect.New(goType).Interface()
	if !manifest.Convert(object, typed) {
		return nil
	}
	text, err := json.Marshal(typed)
	if err != nil || manifest.Decode(text, &spelled) != nil {
		return nil
	}
	return spelled
}
