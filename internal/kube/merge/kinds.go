package merge

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// This file has what no schema says about particular kinds.

const (
	rbacGroup          = "rbac.authorization.k8s.io"
	openShiftRBACGroup = "authorization.openshift.io"
)

// grantsAccess reports whether a field says who may do what. To leave one out is to declare
// that nobody may, so it is exact whether or not it is declared.
func (p place) grantsAccess() bool {
	switch {
	case p.structName == "NetworkPolicySpec":
		return true
	case len(p.path) != 1 || p.group != rbacGroup && p.group != openShiftRBACGroup:
		return false
	case p.key == "subjects":
		return p.declared["userNames"] == nil && p.declared["groupNames"] == nil
	}
	return p.key == "rules" || p.key == "aggregationRule"
}

// isDerived marks the fields that OpenShift makes from a binding's subjects. If they are
// sent back, it makes the subjects from them instead.
func (p place) isDerived() bool {
	return p.group == openShiftRBACGroup && (p.isTop("userNames") || p.isTop("groupNames"))
}

// isUnordered marks the exact lists that the hash sorts.
func (p place) isUnordered() bool {
	return p.kind == "Role" && p.parent == "rules" && (p.key == "verbs" || p.key == "resources")
}

// isNotApplied marks what a manifest has no say in.
func (p place) isNotApplied() bool {
	switch {
	case p.isTop("rules"):
		return p.access && p.declared["aggregationRule"] != nil
	case !p.inMetadata():
		return p.isTop("apiVersion") || p.isTop("kind")
	case len(p.path) == 2:
		return p.key == "namespace" || slices.Contains(serverMetadata, p.key)
	}
	return len(p.path) == 3 && p.parent == "annotations" && isNotDeclarable(p.kind, p.key)
}

// mayBeConverted reports whether a field may be what the server makes of another API version's.
func (p place) mayBeConverted() bool {
	if !p.inMetadata() {
		return true
	}
	// These hold, in autoscaling/v1, the spec that only v2 has fields for.
	suffix, isHPA := strings.CutPrefix(p.key, "autoscaling.alpha.kubernetes.io/")
	return isHPA && (suffix == "metrics" || suffix == "behavior")
}

func (p place) isPodSpec() bool { return p.valueType() == reflect.TypeFor[corev1.PodSpec]() }

// withAccountName gives a pod's deprecated serviceAccount under the name that the server goes by, too.
func withAccountName(fields map[string]any) map[string]any {
	if isEmpty(fields["serviceAccount"]) || !isEmpty(fields["serviceAccountName"]) {
		return fields
	}
	fields = maps.Clone(fields)
	fields["serviceAccountName"] = fields["serviceAccount"]
	return fields
}

// isEverybodys marks what others may add to even if it is declared empty.
func (p place) isEverybodys() bool {
	return p.key == "metadata" || p.parent == "metadata" || p.structName == "ServiceAccount"
}

// isCommandLine marks the lists to which even a controller's addition is drift.
func (p place) isCommandLine() bool { return p.key == "args" || p.key == "command" }

// isStaleAllocation marks what the server keeps from an earlier manifest, and would not give this one.
func (p place) isStaleAllocation() bool {
	switch p.structName + "." + p.key {
	case "ServiceSpec.clusterIP":
		return p.siblings[p.key] == "None"
	case "ServicePort.nodePort":
		return p.declared.Get("spec", "allocateLoadBalancerNodePorts") == false
	}
	return false
}

// secondKeys complete the merge keys that do not tell items apart.
var secondKeys = map[string]string{
	"ServiceSpec.ports":                 "protocol",
	"Container.ports":                   "protocol",
	"PodSpec.topologySpreadConstraints": "whenUnsatisfiable",
}

// listKeys reports whether others may add items to the list at p, and what tells its items apart.
func (p place) listKeys() (_ listKeys, keyed bool) {
	name := p.structName + "." + p.key
	switch {
	case p.exact:
		return nil, false
	case name == "ServiceAccount.imagePullSecrets": // OpenShift adds its registry's.
		return listKeys{"name"}, true
	case p.storage != typed:
		return p.claims.listKeys()
	case p.mergeKey == "":
		return nil, p.merges
	case secondKeys[name] != "":
		return listKeys{p.mergeKey, secondKeys[name]}, true
	}
	return listKeys{p.mergeKey}, true
}
