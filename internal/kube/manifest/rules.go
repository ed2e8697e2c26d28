package manifest

import "qfleet/internal/compat/py"

// LinkRules gives each annotated rule of a PrometheusRule the address of its
// file. Like upstream, it stops at the first thing that is malformed.
func LinkRules(body *py.Dict, url string) {
	if kind, _ := body.Get("kind"); kind != "PrometheusRule" {
		return
	}
	groups := py.ListAt(body, "spec", "groups")
	for _, group := range groups {
		rules, ok := py.At(group, "rules").([]any)
		if !ok {
			return
		}
		for _, rule := range rules {
			annotations := py.At(rule, "annotations")
			if _, ok := rule.(*py.Dict); ok && !py.Truth(annotations) {
				continue
			}
			mapping, ok := annotations.(*py.Dict)
			if !ok {
				return
			}
			mapping.Set("html_url", url)
		}
	}
}
