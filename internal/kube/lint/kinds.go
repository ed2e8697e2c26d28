package lint

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"

	"qfleet/internal/base/words"
	"qfleet/internal/compat/py"
	"qfleet/internal/core/diagnostic"
	"qfleet/internal/kube/merge"
)

// catalog has the built-in kinds that a manifest can be of.
type catalog struct {
	// versions has each kind's apiVersions, the best first.
	versions map[string][]string
	// kinds has each group's, in order.
	kinds map[string][]string
}

var builtIn = sync.OnceValue(func() catalog {
	c := catalog{versions: map[string][]string{}, kinds: map[string][]string{}}
	for gvk, t := range merge.GoTypes() {
		if _, isObject := t.FieldByName("ObjectMeta"); isObject {
			c.versions[gvk.Kind] = append(c.versions[gvk.Kind], gvk.GroupVersion().String())
			c.kinds[gvk.Group] = append(c.kinds[gvk.Group], gvk.Kind)
		}
	}
	for _, versions := range c.versions {
		slices.Sort(versions)
		slices.SortStableFunc(versions, func(a, b string) int {
			return version.CompareKubeAwareVersionStrings(versionOf(b), versionOf(a))
		})
	}
	for group, kinds := range c.kinds {
		c.kinds[group] = slices.Compact(slices.Sorted(slices.Values(kinds)))
	}
	return c
})

func versionOf(apiVersion string) string { return apiVersion[strings.LastIndex(apiVersion, "/")+1:] }

// Kinds lists Kubernetes' own.
func Kinds() []string { return slices.Sorted(maps.Keys(builtIn().versions)) }

var clusterScoped = map[string][]string{
	"":                             {"Namespace", "Node", "PersistentVolume"},
	"rbac.authorization.k8s.io":    {"ClusterRole", "ClusterRoleBinding"},
	"apiextensions.k8s.io":         {"CustomResourceDefinition"},
	"apiregistration.k8s.io":       {"APIService"},
	"networking.k8s.io":            {"IngressClass"},
	"node.k8s.io":                  {"RuntimeClass"},
	"scheduling.k8s.io":            {"PriorityClass"},
	"storage.k8s.io":               {"StorageClass", "CSIDriver", "VolumeAttributesClass"},
	"flowcontrol.apiserver.k8s.io": {"FlowSchema", "PriorityLevelConfiguration"},
	"admissionregistration.k8s.io": {
		"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration", "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding",
	},
}

var namespaced = map[string][]string{
	"": {
		"ConfigMap", "Endpoints", "LimitRange", "PersistentVolumeClaim", "Pod", "PodTemplate", "ReplicationController", "ResourceQuota",
		"Secret", "Service", "ServiceAccount",
	},
	"apps":                      {"DaemonSet", "Deployment", "ReplicaSet", "StatefulSet"},
	"autoscaling":               {"HorizontalPodAutoscaler"},
	"batch":                     {"CronJob", "Job"},
	"coordination.k8s.io":       {"Lease"},
	"discovery.k8s.io":          {"EndpointSlice"},
	"networking.k8s.io":         {"Ingress", "NetworkPolicy"},
	"policy":                    {"PodDisruptionBudget"},
	"rbac.authorization.k8s.io": {"Role", "RoleBinding"},
	"apps.openshift.io":         {"DeploymentConfig"},
	"build.openshift.io":        {"BuildConfig"},
	"image.openshift.io":        {"ImageStream"},
	"route.openshift.io":        {"Route"},
	"monitoring.coreos.com":     {"PodMonitor", "PrometheusRule", "ServiceMonitor"},
}

// ClusterScoped is false for a kind that only a cluster can tell about.
func ClusterScoped(group, kind string) bool { return slices.Contains(clusterScoped[group], kind) }

// Namespaced is false for a kind that only a cluster can tell about.
func Namespaced(group, kind string) bool { return slices.Contains(namespaced[group], kind) }

// groupless are the kinds that OpenShift's tools still take as "apiVersion: v1".
var groupless = []string{
	"BuildConfig", "ClusterRole", "ClusterRoleBinding", "DeploymentConfig", "Group", "ImageStream", "Project", "Role", "RoleBinding", "Route", "Template",
}

var prerelease = regexp.MustCompile(`^v\d+(alpha|beta)\d+$`)

// goType is nil unless the kind is built in.
func goType(apiVersion, kind string) reflect.Type {
	return merge.GoTypes()[schema.FromAPIVersionAndKind(apiVersion, kind)]
}

// object checks a whole manifest.
func (l *linter) object(body *py.Dict) {
	apiVersion, hasVersion := known(py.At(body, "apiVersion"))
	kind, hasKind := known(py.At(body, "kind"))
	if t := goType(apiVersion, kind); t != nil {
		l.value(body, t, nil)
		return
	}
	if hasVersion && hasKind {
		l.otherKind(apiVersion, kind)
	}
	for key, value := range body.All() {
		l.inKey(py.Str(key), func() {
			if key == "metadata" {
				l.value(value, reflect.TypeFor[metav1.ObjectMeta](), nil)
			} else {
				l.anything(value)
			}
		})
	}
}

// otherKind tells a slip in one of Kubernetes' own kinds from a kind of someone else's.
func (l *linter) otherKind(apiVersion, kind string) {
	c := builtIn()
	group, _, hasGroup := strings.Cut(apiVersion, "/")
	if !hasGroup {
		group = ""
	}
	versions := c.versions[kind]
	switch {
	case apiVersion == "v1" && slices.Contains(groupless, kind):
	case len(versions) == 0 || slices.Contains(c.kinds[group], kind):
		l.inOwnGroup(group, apiVersion, kind)
	case couldBeSlipFor(group, versions[0]):
		l.inKey("apiVersion", func() {
			l.report(diagnostic.Manifest, "%s is not in %q; did you mean %q?", kind, apiVersion, versions[0])
		})
	}
}

// inOwnGroup is for a kind that is nowhere in Kubernetes, or only in another version of its group.
func (l *linter) inOwnGroup(group, apiVersion, kind string) {
	c := builtIn()
	if versions := c.versions[kind]; len(versions) > 0 {
		l.inKey("apiVersion", func() {
			fault := l.report(diagnostic.Manifest, "%s is not in %q; did you mean %q?", kind, apiVersion, versions[0])
			if prerelease.MatchString(versionOf(apiVersion)) {
				fault.Severity = diagnostic.Warning // An older or a newer cluster may serve it.
			}
		})
		return
	}
	if near := words.Nearest(kind, c.kinds[group]); near != "" {
		l.inKey("kind", func() {
			l.report(diagnostic.Manifest, "%q has no kind %q; did you mean %q?", apiVersion, kind, near).Meant = []string{near}
		})
	}
}

// couldBeSlipFor is false for a group that may well have a custom resource of a built-in kind's name.
func couldBeSlipFor(group, apiVersion string) bool {
	own, _, _ := strings.Cut(apiVersion, "/")
	isCustom := strings.Contains(group, ".") && builtIn().kinds[group] == nil
	return !isCustom || words.Nearest(group, []string{own}) != "" && !strings.HasSuffix(group, ".x-k8s.io")
}
