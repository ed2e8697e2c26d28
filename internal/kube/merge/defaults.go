package merge

import (
	"encoding/json"
	"strings"

	"qfleet/internal/kube/manifest"
)

// defaulting says whether the server has put a value there by itself.
type defaulting int

const (
	notDefault defaulting = iota
	// isDefault is a value that the server would put there again, if it were taken out.
	isDefault
	// chosenByServer is a value that the server or a controller picks, such as an address.
	chosenByServer
)

// defaulting judges the live value at p by the live values around it.
func (p place) defaulting(live any) defaulting {
	if p.storage != typed && p.storage != guessed {
		return notDefault
	}
	omnipresent := p.zeroIsUnset()
	for _, rule := range serverDefaults[p.structName+"."+p.key] {
		switch rule := rule.(type) {
		case chosen:
			if !p.isStaleAllocation() {
				return chosenByServer
			}
		case block:
			omnipresent = true
		case derived:
			if spell(live) == spell(rule(p.siblings)) {
				return isDefault
			}
		default:
			if isScalar(live) && scalarID(live) == rule {
				return isDefault
			}
		}
	}
	if p.isBlank(live, omnipresent) || p.isDerivedLimit(live) {
		return isDefault
	}
	return notDefault
}

// limitSources says from which of a LimitRange's limits the server fills in each default.
var limitSources = map[string][]string{"default": {"max"}, "defaultRequest": {"default", "min"}}

func (p place) isDerivedLimit(live any) bool {
	if p.kind != "LimitRange" || !p.entry {
		return false
	}
	for _, source := range limitSources[p.parent] {
		if value := manifest.Live(p.around).Get(source, p.key); value != nil {
			return spell(value) == spell(live)
		}
	}
	return false
}

// isBlank reports whether a value is what its Go type spells for nothing, defaults aside.
func (p place) isBlank(live any, omnipresent bool) bool {
	switch live := live.(type) {
	case []any:
		return omnipresent && len(live) == 0
	case map[string]any:
		for key, value := range live {
			if value != nil && p.member(key, live).defaulting(value) != isDefault {
				return false
			}
		}
		return omnipresent
	}
	// A null that reaches a map's entry is stored as the zero of its type.
	zero := isZero(live) || p.isQuantity() && live == "0"
	return zero && (omnipresent || p.null && p.entry)
}

// The rules of serverDefaults, beside plain values.
type (
	chosen  struct{}                          // the server picks a value
	block   struct{}                          // it adds the mapping, and the defaults within
	derived func(siblings map[string]any) any // it makes the value of its neighbours
)

func sameAs(key string) derived {
	return func(siblings map[string]any) any { return siblings[key] }
}

func pullPolicy(container map[string]any) any {
	image, _ := container["image"].(string)
	named, _, pinned := strings.Cut(image, "@")
	_, tag, tagged := strings.Cut(named[strings.LastIndexByte(named, '/')+1:], ":")
	if tag == "latest" || !tagged && !pinned && strings.TrimSpace(image) != "" {
		return "Always"
	}
	return "IfNotPresent"
}

func policyTypes(spec map[string]any) any {
	if isEmpty(spec["egress"]) {
		return []any{"Ingress"}
	}
	return []any{"Ingress", "Egress"}
}

func cpuMetric(map[string]any) any {
	target := map[string]any{"type": "Utilization", "averageUtilization": json.Number("80")}
	return []any{map[string]any{"type": "Resource", "resource": map[string]any{"name": "cpu", "target": target}}}
}

// serverDefaults holds what the API server puts into unset fields, by
// place.structName and key. That code is not part of client-go. A field that is
// missing here costs a dry run, in which the server shows it to be a default.
var serverDefaults = map[string][]any{
	"Container.imagePullPolicy":             {derived(pullPolicy)},
	"GRPCAction.service":                    {""},
	"PodSpec.enableServiceLinks":            {true},
	"PodSpec.securityContext":               {block{}},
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

	"ConfigMapVolumeSource.defaultMode":               {int64(0o644)},
	"DownwardAPIVolumeSource.defaultMode":             {int64(0o644)},
	"ProjectedVolumeSource.defaultMode":               {int64(0o644)},
	"SecretVolumeSource.defaultMode":                  {int64(0o644)},
	"HostPathVolumeSource.type":                       {""},
	"ServiceAccountTokenProjection.expirationSeconds": {int64(3600)},
	"PersistentVolumeClaim.apiVersion":                {"v1"},
	"PersistentVolumeClaim.kind":                      {"PersistentVolumeClaim"},
	"PersistentVolumeClaimSpec.storageClassName":      {chosen{}},
	"PersistentVolumeClaimSpec.volumeMode":            {"Filesystem"},
	"PersistentVolumeClaimSpec.volumeName":            {chosen{}},
	"PersistentVolumeClaimStatus.phase":               {"Pending"},

	"DeploymentSpec.progressDeadlineSeconds":          {int64(600)},
	"DeploymentSpec.replicas":                         {int64(1)},
	"DeploymentSpec.revisionHistoryLimit":             {int64(10)},
	"DeploymentStrategy.rollingUpdate":                {block{}},
	"DaemonSetUpdateStrategy.rollingUpdate":           {block{}},
	"StatefulSetUpdateStrategy.rollingUpdate":         {block{}},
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

	"StatefulSetSpec.persistentVolumeClaimRetentionPolicy":        {block{}},
	"StatefulSetPersistentVolumeClaimRetentionPolicy.whenDeleted": {"Retain"},
	"StatefulSetPersistentVolumeClaimRetentionPolicy.whenScaled":  {"Retain"},

	"HorizontalPodAutoscalerSpec.metrics":     {derived(cpuMetric)},
	"HorizontalPodAutoscalerSpec.minReplicas": {int64(1)},

	"CronJobSpec.concurrencyPolicy":          {"Allow"},
	"CronJobSpec.failedJobsHistoryLimit":     {int64(1)},
	"CronJobSpec.successfulJobsHistoryLimit": {int64(3)},
	"CronJobSpec.suspend":                    {false},
	"JobSpec.backoffLimit":                   {int64(6)},
	"JobSpec.completionMode":                 {"NonIndexed"},
	"JobSpec.completions":                    {int64(1)},
	"JobSpec.manualSelector":                 {false},
	"JobSpec.podReplacementPolicy":           {"TerminatingOrFailed"},
	"JobSpec.parallelism":                    {int64(1)},
	"JobSpec.selector":                       {chosen{}},
	"JobSpec.suspend":                        {false},

	"EndpointPort.protocol":                     {"TCP"},
	"NetworkPolicyPort.protocol":                {"TCP"},
	"NetworkPolicySpec.policyTypes":             {derived(policyTypes)},
	"ServicePort.nodePort":                      {chosen{}},
	"ServicePort.protocol":                      {"TCP"},
	"ServicePort.targetPort":                    {sameAs("port")},
	"ServiceSpec.clusterIP":                     {chosen{}},
	"ServiceSpec.clusterIPs":                    {chosen{}},
	"ServiceSpec.externalTrafficPolicy":         {"Cluster"},
	"ServiceSpec.healthCheckNodePort":           {chosen{}},
	"ServiceSpec.internalTrafficPolicy":         {"Cluster"},
	"ServiceSpec.ipFamilies":                    {chosen{}},
	"ServiceSpec.ipFamilyPolicy":                {chosen{}},
	"ServiceSpec.sessionAffinity":               {"None"},
	"ServiceSpec.allocateLoadBalancerNodePorts": {true},
	"ServiceSpec.sessionAffinityConfig":         {block{}},
	"SessionAffinityConfig.clientIP":            {block{}},
	"ClientIPConfig.timeoutSeconds":             {int64(10800)},
	"ServiceSpec.type":                          {"ClusterIP"},

	"RoleRef.apiGroup":             {"rbac.authorization.k8s.io"},
	"Subject.apiGroup":             {"rbac.authorization.k8s.io"},
	"Secret.type":                  {"Opaque"},
	"WebhookClientConfig.caBundle": {chosen{}},

	"APIService.caBundle":                 {chosen{}},
	"CustomResourceDefinition.caBundle":   {chosen{}},
	"CustomResourceDefinition.strategy":   {"None"},
	"DeploymentConfig.lastTriggeredImage": {chosen{}},
	"BuildConfig.runPolicy":               {"Serial"},
	"CustomResourceDefinition.listKind":   {chosen{}},
	"CustomResourceDefinition.singular":   {chosen{}},
	"DeploymentConfig.triggers":           {chosen{}},
	"DeploymentConfig.type":               {"Rolling"},
	"Route.host":                          {chosen{}},
	"Route.kind":                          {"Service"},
	"Route.weight":                        {int64(100)},
	"Route.wildcardPolicy":                {"None"},
}
