package manifest

import "qfleet/internal/py"

// LinkRules gives each annotated rule of a PrometheusRule the address of its
// file. Like upstream, it stops at the first thing that is malformed.
func LinkRules(body *py.Dict, url string) {
	if kind, _ := body.Get("kind"); kind != "PrometheusRule" {
		return
	}
	groups, _ := member(member(body, "spec"), "groups").([]any)
	for _, group := range groups {
		rules, ok := member(group, "rules").([]any)
		if !ok {
			return
		}
		for _, rule := range rules {
			annotations := member(rule, "annotations")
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

// member is nil unless value is a mapping with that key.
func member(value any, key string) any {
	mapping, _ := value.(*py.Dict)
	found, _ := mapping.Get(key)
	return found
}
