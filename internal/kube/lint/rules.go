package lint

import (
	"reflect"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"qfleet/internal/base/words"
	"qfleet/internal/compat/py"
	"qfleet/internal/core/diagnostic"
)

// choices has the types whose values are few.
var choices = map[reflect.Type][]string{
	reflect.TypeFor[corev1.PullPolicy]():                    {"Always", "IfNotPresent", "Never"},
	reflect.TypeFor[corev1.RestartPolicy]():                 {"Always", "OnFailure", "Never"},
	reflect.TypeFor[corev1.Protocol]():                      {"TCP", "UDP", "SCTP"},
	reflect.TypeFor[corev1.URIScheme]():                     {"HTTP", "HTTPS"},
	reflect.TypeFor[corev1.ServiceType]():                   {"ClusterIP", "NodePort", "LoadBalancer", "ExternalName"},
	reflect.TypeFor[corev1.PersistentVolumeAccessMode]():    {"ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod"},
	reflect.TypeFor[corev1.TaintEffect]():                   {"NoSchedule", "PreferNoSchedule", "NoExecute"},
	reflect.TypeFor[metav1.LabelSelectorOperator]():         {"In", "NotIn", "Exists", "DoesNotExist"},
	reflect.TypeFor[appsv1.DeploymentStrategyType]():        {"RollingUpdate", "Recreate"},
	reflect.TypeFor[batchv1.ConcurrencyPolicy]():            {"Allow", "Forbid", "Replace"},
	reflect.TypeFor[networkingv1.PolicyType]():              {"Ingress", "Egress"},
	reflect.TypeFor[networkingv1.PathType]():                {"Exact", "Prefix", "ImplementationSpecific"},
	reflect.TypeFor[corev1.UnsatisfiableConstraintAction](): {"DoNotSchedule", "ScheduleAnyway"},
}

func (l *linter) choice(text string, t reflect.Type) {
	if valid := choices[t]; valid != nil && text != "" && !slices.Contains(valid, text) {
		l.refuse(text, "%.64q is not one of %s%s", text, strings.Join(valid, ", "), words.DidYouMean(text, valid))
	}
}

// rules has what every API server demands of a struct beyond its types.
var rules = map[reflect.Type]func(*linter, *py.Dict){
	reflect.TypeFor[metav1.ObjectMeta]():      (*linter).labels,
	reflect.TypeFor[corev1.ConfigMap]():       (*linter).dataKeys,
	reflect.TypeFor[corev1.Secret]():          (*linter).dataKeys,
	reflect.TypeFor[corev1.ServicePort]():     port("port"),
	reflect.TypeFor[corev1.ContainerPort]():   port("containerPort"),
	reflect.TypeFor[appsv1.DeploymentSpec]():  (*linter).workload,
	reflect.TypeFor[appsv1.DaemonSetSpec]():   (*linter).workload,
	reflect.TypeFor[appsv1.StatefulSetSpec](): (*linter).workload,
}

// members calls check with each member of the mapping under a key, if its own key is known.
func (l *linter) members(parent *py.Dict, key string, check func(name string, value any)) {
	mapping, _ := py.At(parent, key).(*py.Dict)
	l.inKey(key, func() {
		for member, value := range mapping.All() {
			if name, isKnown := known(member); isKnown {
				l.inKey(name, func() { check(name, value) })
			}
		}
	})
}

func (l *linter) labels(metadata *py.Dict) {
	const spelling = "use up to 63 letters, digits and inner - _ ."
	l.members(metadata, "labels", func(key string, value any) {
		if len(validation.IsQualifiedName(key)) > 0 {
			l.refuse(key, "this is no key for a label: %s after an optional DNS name and slash", spelling)
		} else if text, isKnown := known(value); isKnown && len(validation.IsValidLabelValue(text)) > 0 {
			l.refuse(text, "%.100q is no value for a label: %s", text, spelling)
		}
	})
	l.members(metadata, "annotations", func(key string, _ any) {
		if len(validation.IsQualifiedName(strings.ToLower(key))) > 0 {
			l.refuse(key, "this is no key for an annotation: %s after an optional DNS name and slash", spelling)
		}
	})
}

func (l *linter) dataKeys(object *py.Dict) {
	for _, field := range []string{"data", "stringData", "binaryData"} {
		l.members(object, field, func(key string, _ any) {
			if len(validation.IsConfigMapKey(key)) > 0 {
				l.refuse(key, "this cannot be a key: use letters, digits, -, _ and dots")
			}
		})
	}
}

func port(key string) func(*linter, *py.Dict) {
	return func(l *linter, mapping *py.Dict) {
		if n, isWhole := whole(py.At(mapping, key)); isWhole && (n < 1 || n > 65535) {
			l.inKey(key, func() { l.refuse(nil, "%d is not between 1 and 65535", n) })
		}
	}
}

func (l *linter) workload(spec *py.Dict) {
	labels, isMapping := py.At(spec, "template", "metadata", "labels").(*py.Dict)
	selector, _ := py.At(spec, "selector").(*py.Dict)
	if !isMapping || hasUnknownKey(labels) {
		return
	}
	l.inKey("selector", func() {
		l.members(selector, "matchLabels", func(key string, value any) {
			text, isKnown := known(value)
			if own := py.At(labels, key); isKnown && !isUnknown(own) && own != text {
				l.report(diagnostic.Manifest, "%s: the pod template has no label %s: %s, so the selector does not match it", l.at, key, text)
			}
		})
	})
}

func hasUnknownKey(mapping *py.Dict) bool {
	for key := range mapping.All() {
		if isUnknown(key) {
			return true
		}
	}
	return false
}
