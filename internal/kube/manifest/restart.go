package manifest

import (
	"slices"

	"qfleet/internal/compat/py"
)

// RestartKeys are the annotations of a pod template that restart its pods.
var RestartKeys = []string{RestartedAtKey, "openshift.openshift.io/restartedAt"}

// Restartable reports whether a kind's pods restart when their template changes.
func Restartable(kind string) bool {
	return slices.Contains([]string{"Deployment", "DeploymentConfig", "StatefulSet", "DaemonSet"}, kind)
}

// WithRestarts returns o with the restart times of live's pod template, unless
// o has its own, so that an apply does not restart the pods again. They count
// towards the hash, as they do for qontract-reconcile; hence each restart costs
// one more apply. With nothing to carry over, the result is o itself.
func (o *Object) WithRestarts(live Live) *Object {
	if !Restartable(live.Kind()) {
		return o
	}
	path := []string{"spec", "template", "metadata", "annotations"}
	current, _ := live.Get(path...).(map[string]any)
	own, _ := py.At(o.Body, path...).(*py.Dict)
	carried := py.NewDict()
	for _, key := range RestartKeys {
		if at, _ := current[key].(string); at != "" && !own.Has(key) {
			carried.Set(key, at)
		}
	}
	if carried.Len() == 0 {
		return o
	}
	restarted := *o
	restarted.Body = withEntries(o.Body, carried, path...)
	return &restarted
}
