package manifest

import (
	"reflect"
	"slices"
	"strings"
)

// omits reports whether the server, sent want, serves nothing at p.
func (p place) omits(want any) bool {
	if want == nil || p.storage == discarded {
		return true
	}
	// Operators rewrite the pod specs in their custom resources through Go types too.
	isEnvValue := p.parent == "env" && strings.HasSuffix(p.path, "].value")
	if !p.zeroIsUnset() && !isEnvValue {
		return false
	}
	switch want := want.(type) {
	case []any:
		return len(want) == 0
	case map[string]any:
		for key, value := range want {
			if !p.member(key, nil).omits(value) {
				return false
			}
		}
		return true
	}
	return isZero(want)
}

// guessedPointers are the fields of guessed kinds whose zero value is kept and means something.
var guessedPointers = []string{
	"weight", "replicas", "revisionHistoryLimit", "maxSurge", "maxUnavailable",
	"successfulBuildsHistoryLimit", "failedBuildsHistoryLimit", "imageChange",
	"default", "minimum", "maximum", "additionalProperties", "status",
}

// zeroIsUnset reports whether the server cannot tell a zero value at p from
// none. That holds for a struct's field unless it is a pointer, and never for
// the entries of a map, such as labels.
func (p place) zeroIsUnset() bool {
	if p.storage == guessed {
		return p.owner != "" && !slices.Contains(guessedPointers, p.key)
	}
	return p.storage == typed && p.owner != "" && p.typ.Kind() != reflect.Pointer
}

// meansUnset reports whether want leaves the value at p to the server.
func (p place) meansUnset(want any) bool {
	return want == nil || isZero(want) && p.zeroIsUnset()
}

// isDefault reports whether the server may have put live at p when it was sent nothing.
func (p place) isDefault(live any) bool {
	if p.storage != typed && p.storage != guessed {
		return live == nil
	}
	for _, value := range serverDefaults[p.owner+"."+p.key] {
		switch value := value.(type) {
		case chosen:
			return true
		case sameAs:
			return isScalar(live) && live == p.siblings[string(value)]
		default:
			if isScalar(live) && scalarID(live) == value {
				return true
			}
		}
	}
	switch live := live.(type) {
	case []any:
		return len(live) == 0
	case map[string]any:
		for key, value := range live {
			if !p.member(key, live).isDefault(value) {
				return false
			}
		}
		return true
	}
	// A null that reaches a map's entry is stored as the zero of its type.
	zero := isZero(live) || p.isQuantity() && live == "0"
	return zero && (p.owner == "" || p.zeroIsUnset())
}

type (
	chosen struct{} // the server picks a value
	sameAs string   // the value of this sibling
)

// serverDefaults holds what the API server puts into unset fields, by
// place.owner and key. That code is not part of client-go. A field that is
// missing here costs a write on every pass, and only if a manifest spells it
// out as null or zero.
var serverDefaults = map[string][]any{
	"Container.imagePullPolicy":             {"Always", "IfNotPresent"},
	"Container.terminationMessagePath":      {"/dev/termination-log"},
	"Container.terminationMessagePolicy":    {"File"},
	"ContainerPort.protocol":                {"TCP"},
	"HTTPGetAction.path":                    {"/"},
	"HTTPGetAction.scheme":                  {"HTTP"},
	"ObjectFieldSelector.apiVersion":        {"v1"},
	"PodSpec.dnsPolicy":                     {"ClusterFirst"},
	"PodSpec.restartPolicy":                 {"Always"},
	"PodSpec.schedulerName":                 {"default-scheduler"},
	"PodSpec.serviceAccount":                {sameAs("serviceAccountName")},
	"PodSpec.terminationGracePeriodSeconds": {int64(30)},
	"Probe.failureThreshold":                {int64(3)},
	"Probe.periodSeconds":                   {int64(10)},
	"Probe.successThreshold":                {int64(1)},
	"Probe.timeoutSeconds":                  {int64(1)},

	"ConfigMapVolumeSource.defaultMode":          {int64(0o644)},
	"DownwardAPIVolumeSource.defaultMode":        {int64(0o644)},
	"ProjectedVolumeSource.defaultMode":          {int64(0o644)},
	"SecretVolumeSource.defaultMode":             {int64(0o644)},
	"PersistentVolumeClaimSpec.storageClassName": {chosen{}},
	"PersistentVolumeClaimSpec.volumeMode":       {"Filesystem"},
	"PersistentVolumeClaimSpec.volumeName":       {chosen{}},
	"PersistentVolumeClaimStatus.phase":          {"Pending"},

	"DeploymentSpec.progressDeadlineSeconds":          {int64(600)},
	"DeploymentSpec.replicas":                         {int64(1)},
	"DeploymentSpec.revisionHistoryLimit":             {int64(10)},
	"DeploymentStrategy.type":                         {"RollingUpdate"},
	"RollingUpdateDeployment.maxSurge":                {"25%"},
	"RollingUpdateDeployment.maxUnavailable":          {"25%"},
	"DaemonSetSpec.revisionHistoryLimit":              {int64(10)},
	"DaemonSetUpdateStrategy.type":                    {"RollingUpdate"},
	"RollingUpdateDaemonSet.maxSurge":                 {int64(0)},
	"RollingUpdateDaemonSet.maxUnavailable":           {int64(1)},
	"StatefulSetSpec.podManagementPolicy":             {"OrderedReady"},
	"StatefulSetSpec.replicas":                        {int64(1)},
	"StatefulSetSpec.revisionHistoryLimit":            {int64(10)},
	"StatefulSetUpdateStrategy.type":                  {"RollingUpdate"},
	"RollingUpdateStatefulSetStrategy.maxUnavailable": {int64(1)},
	"RollingUpdateStatefulSetStrategy.partition":      {int64(0)},
	"HorizontalPodAutoscalerSpec.minReplicas":         {int64(1)},

	"CronJobSpec.concurrencyPolicy":          {"Allow"},
	"CronJobSpec.failedJobsHistoryLimit":     {int64(1)},
	"CronJobSpec.successfulJobsHistoryLimit": {int64(3)},
	"CronJobSpec.suspend":                    {false},
	"JobSpec.backoffLimit":                   {int64(6)},
	"JobSpec.completions":                    {int64(1)},
	"JobSpec.parallelism":                    {int64(1)},
	"JobSpec.selector":                       {chosen{}},
	"JobSpec.suspend":                        {false},

	"EndpointPort.protocol":             {"TCP"},
	"NetworkPolicyPort.protocol":        {"TCP"},
	"NetworkPolicySpec.policyTypes":     {chosen{}},
	"ServicePort.nodePort":              {chosen{}},
	"ServicePort.protocol":              {"TCP"},
	"ServicePort.targetPort":            {sameAs("port")},
	"ServiceSpec.clusterIP":             {chosen{}},
	"ServiceSpec.clusterIPs":            {chosen{}},
	"ServiceSpec.externalTrafficPolicy": {"Cluster"},
	"ServiceSpec.healthCheckNodePort":   {chosen{}},
	"ServiceSpec.internalTrafficPolicy": {"Cluster"},
	"ServiceSpec.ipFamilies":            {chosen{}},
	"ServiceSpec.ipFamilyPolicy":        {chosen{}},
	"ServiceSpec.sessionAffinity":       {"None"},
	"ServiceSpec.type":                  {"ClusterIP"},

	"ClusterRole.rules":               {chosen{}},
	"RoleRef.apiGroup":                {"rbac.authorization.k8s.io"},
	"Subject.apiGroup":                {"rbac.authorization.k8s.io"},
	"Secret.type":                     {"Opaque"},
	"ServiceAccount.imagePullSecrets": {chosen{}},
	"ServiceAccount.secrets":          {chosen{}},
	"WebhookClientConfig.caBundle":    {chosen{}},

	"BuildConfig.runPolicy":             {"Serial"},
	"CustomResourceDefinition.listKind": {chosen{}},
	"CustomResourceDefinition.singular": {chosen{}},
	"DeploymentConfig.triggers":         {chosen{}},
	"DeploymentConfig.type":             {"Rolling"},
	"Route.host":                        {chosen{}},
	"Route.kind":                        {"Service"},
	"Route.weight":                      {int64(100)},
	"Route.wildcardPolicy":              {"None"},
}
