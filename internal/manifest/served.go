package manifest

import "qfleet/internal/py"

// asServed returns the fields to compare with live, moved to where the API
// server serves them.
func (o *Object) asServed(live Live) (Live, error) {
	body, err := o.essentials()
	if err != nil {
		return nil, err
	}
	drop(body, "apiVersion")
	switch o.Kind() {
	case "Secret":
		if live["stringData"] == nil { // a custom resource of this name keeps it
			err = foldStringData(body)
		}
	case "LimitRange":
		dropDerivedLimits(body)
	case "HorizontalPodAutoscaler":
		if o.APIVersion() == "autoscaling/v1" && live.APIVersion() == "autoscaling/v2" {
			upgradeAutoscaler(body)
		}
	}
	if err != nil {
		return nil, err
	}
	return plainObject(body)
}

// dropDerivedLimits drops the null defaults that the server fills in from the
// other limits of the same resource.
func dropDerivedLimits(body *py.Dict) {
	limits, _ := asDicts(py.At(body, "spec", "limits"), "") // the server refuses any other shape
	for _, limit := range limits {
		for key, sources := range map[string][]string{"default": {"max"}, "defaultRequest": {"default", "max", "min"}} {
			dropEmpty(limit, key)
			defaults, _ := py.At(limit, key).(*py.Dict)
			for name, value := range defaults.Copy().All() {
				for _, source := range sources {
					if value == nil && py.At(limit, source, py.Str(name)) != nil {
						defaults.Delete(name)
					}
				}
			}
		}
	}
}

// upgradeAutoscaler rewrites the one field of autoscaling/v1 that v2 lacks.
func upgradeAutoscaler(body *py.Dict) {
	spec, _ := py.At(body, "spec").(*py.Dict)
	if percent := py.At(spec, "targetCPUUtilizationPercentage"); percent != nil {
		cpu := py.DictOf("name", "cpu", "target", py.DictOf("averageUtilization", percent))
		spec.Set("metrics", []any{py.DictOf("resource", cpu)})
	}
}
