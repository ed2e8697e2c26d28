package lint

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"qfleet/internal/base/words"
	"qfleet/internal/compat/py"
	"qfleet/internal/core/diagnostic"
	"qfleet/internal/kube/merge"
)

// retired has, by Go type, the fields that only older clusters or OpenShift know.
var retired = map[string][]string{
	"ObjectMeta":                 {"clusterName", "initializers"},
	"ServiceSpec":                {"topologyKeys", "ipFamily"},
	"PodSpec":                    {"workloadRef"},
	"PodResourceClaim":           {"source"},
	"VolumeResourceRequirements": {"claims"},
	"ResourceClaimSpec":          {"controller"},
	"DeviceClassSpec":            {"suitableNodes"},
	"PolicyRule":                 {"attributeRestrictions"},
	"RoleBinding":                {"userNames", "groupNames"},
	"ClusterRoleBinding":         {"userNames", "groupNames"},
}

// fields checks a mapping against a struct, which is a part of parent.
func (l *linter) fields(mapping *py.Dict, t, parent reflect.Type) {
	fields := merge.FieldTypes(t)
	for key, value := range mapping.All() {
		name := py.Str(key)
		l.inKey(name, func() {
			switch field := fields[name]; {
			case isUnknown(name) || name == "status" && len(l.at) == 1:
				l.anything(value) // A status is not applied.
			case field == nil:
				l.unknownField(name, t, parent)
			default:
				l.value(value, field, t)
			}
		})
	}
	if rule := rules[t]; rule != nil {
		rule(l, mapping)
	}
}

func (l *linter) unknownField(name string, t, parent reflect.Type) {
	if slices.Contains(retired[t.Name()], name) {
		l.report(diagnostic.ManifestField, "%s is not a field in today's Kubernetes, which drops it", l.at).Severity = diagnostic.Warning
		return
	}
	names := slices.Sorted(maps.Keys(merge.FieldTypes(t)))
	if near := words.Nearest(name, names); near != "" {
		l.report(diagnostic.ManifestField, "unknown field %s; did you mean %q?", l.at, near).Meant = []string{near}
		return
	}
	l.report(diagnostic.ManifestField, "unknown field %s%s", l.at, misplaced(name, names, t, parent))
}

// misplaced says where a field belongs that is one level too deep, or not deep enough.
func misplaced(name string, siblings []string, t, parent reflect.Type) string {
	if parent != nil && merge.FieldTypes(parent)[name] != nil {
		return "; it belongs one level up"
	}
	for _, sibling := range siblings {
		inner := merge.FieldTypes(t)[sibling]
		for inner.Kind() == reflect.Pointer || inner.Kind() == reflect.Slice {
			inner = inner.Elem()
		}
		if inner.Kind() == reflect.Struct && sibling != "status" && merge.FieldTypes(inner)[name] != nil {
			return fmt.Sprintf("; does it belong under %q?", sibling)
		}
	}
	return ""
}
