package apply_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"qfleet/internal/kube/apply"
	"qfleet/internal/kube/manifest"
)

var mounted = workload("Deployment", "", "volumes: [{name: v, emptyDir: {}}]", "volumeMounts: [{name: v, mountPath: /a}]")

func TestNoEditBlocksAStep(t *testing.T) {
	probe := container("readinessProbe: {httpGet: {port: 80}}")
	runHistories(t, map[string]history{
		"a renumbered port":   {service(http80), byHand(replace("/spec/ports/0/port", "8080"))},
		"and then a commit":   {service(http80), byHand(replace("/spec/ports/0/port", "8080")), ports("{name: http, port: 81}", tcp53)},
		"a port with no name": {ports("{port: 80}"), byHand(replace("/spec/ports/0/port", "8080"))},
		"a name taken first":  {service(http80), byHand(set("/spec/ports/-", "{name: tcp, port: 54}")), ports("{name: http, port: 80}", tcp53)},
		"a literal over a reference": {
			env("{name: URL, " + fromSecret + "}"), edit{"kubectl-set", replace(mainContainer+"/env/0", "{name: URL, value: x}")},
		},
		"a controller's literal": {env("{name: URL, " + fromSecret + "}"), byController(replace(mainContainer+"/env/0", "{name: URL, value: x}"))},
		"another handler":        {probe, byHand(replace(mainContainer+"/readinessProbe", "{tcpSocket: {port: 80}}"))},
		"a tuned probe goes":     {probe, byHand(set(mainContainer+"/readinessProbe/timeoutSeconds", "9")), container("")},
		"another volume source":  {mounted, byHand(replace("/spec/template/spec/volumes/0", "{name: v, hostPath: {path: /}}"))},
		"a mount loses its volume": {
			mounted, byHand(set(mainContainer+"/volumeMounts/-", "{name: v, mountPath: /b}")), container(""),
		},
		"a tuned strategy":   {deployment(""), byHand("{spec: {strategy: {rollingUpdate: {maxSurge: 3}}}}"), deployment("strategy: {type: Recreate}")},
		"another strategy":   {deployment("strategy: {type: Recreate}"), byHand("{spec: {strategy: {type: RollingUpdate}}}")},
		"an exposed Service": {service(http80 + ", type: ClusterIP"), byHand("{spec: {type: LoadBalancer}}")},
		"a locked ConfigMap": {configMap("data: {a: '1'}"), byHand("{immutable: true, data: {a: '2'}}")},
		"a key made binary":  {configMap("data: {a: x}"), byHand("{data: null, binaryData: {a: eA==}}")},
		"a quota's scopes":   {of("v1", "ResourceQuota", "spec: {hard: {pods: '1'}}"), of("v1", "ResourceQuota", "spec: {hard: {pods: '1'}, scopes: [BestEffort]}")},
		"a changed roleRef":  {binding("edit", ""), binding("view", "")},
	})
}

func TestOnlyWhatConflictsGivesWay(t *testing.T) {
	r := newRig(t)
	r.declare(container("readinessProbe: {httpGet: {port: 80}}")).done()
	r.edit(r.path(r.texts[0]), byHand(replace(mainContainer+"/readinessProbe", "{tcpSocket: {port: 80}}")))
	r.edit(r.path(r.texts[0]), byHand(set(mainContainer+"/workingDir", "/tmp")))
	assert.Equal(t, []string{
		"update Deployment/web (removed spec.template.spec.containers[name=main].readinessProbe.tcpSocket.port, which could not stand beside the manifest)",
	}, r.done().did)
	assert.Error(t, r.declare(container("imagePullPolicy: Sometimes")).pass().err)
	r.requireFresh(container("readinessProbe: {httpGet: {port: 80}}, workingDir: /tmp"))
}

func TestAConflictThatNamesNoFieldCostsOnlyItsCause(t *testing.T) {
	r := newRig(t)
	const text = "{type: string}"
	crd := definition("source: {type: object, oneOf: [{required: [git]}, {required: [url]}], properties: {git: " + text + ", url: " + text + ", note: " + text + "}}, id: " + text)
	r.declare(thing("source: {git: a}"), crd).done()
	r.edit(r.path(r.texts[0]), byHand("{spec: {source: {git: null, url: b, note: c}}}"))
	r.edit(r.path(r.texts[0]), byController("{spec: {id: d}}"))
	r.done()
	r.requireFresh(thing("source: {git: a, note: c}, id: d"))
}

func TestDriftIsRepaired(t *testing.T) {
	const ann, rule = "subjects: [{kind: User, name: ann}]", "{apiGroups: [''], resources: [pods], verbs: [get]}"
	peers := policy("ingress: [{from: [{podSelector: {matchLabels: {a: b}}}], ports: [{port: 80}]}]")
	runHistories(t, map[string]history{
		"deny-all is opened":         {policy("policyTypes: [Ingress], ingress: []"), byHand("{spec: {ingress: [{}]}}")},
		"one with no rules at all":   {policy("policyTypes: [Ingress]"), byController("{spec: {ingress: [{}]}}")},
		"its types are changed":      {policy(""), byHand("{spec: {policyTypes: [Egress]}}")},
		"its selector is narrowed":   {policy(""), byHand("{spec: {podSelector: {matchLabels: {a: b}}}}")},
		"a peer is widened":          {peers, byHand(set("/spec/ingress/0/from/0/namespaceSelector", "{}"))},
		"a rule's ports go":          {peers, byHand(remove("/spec/ingress/0/ports"))},
		"a subject is appended":      {binding("view", ann), byHand(set("/subjects/-", "{kind: User, name: guest}"))},
		"a first subject":            {binding("view", ""), byHand("{" + ann + "}")},
		"a verb is appended":         {role("rules: [" + rule + "]"), byHand(set("/rules/0/verbs/-", "delete"))},
		"a first rule":               {role(""), byHand("{rules: [" + rule + "]}")},
		"args are swapped":           {container("args: [--min, '1', --max, '9']"), byHand(replace(mainContainer+"/args", "[--min, '9', --max, '1']"))},
		"a toleration is appended":   {pod("tolerations: [{key: a, operator: Exists}]"), byHand(set("/spec/template/spec/tolerations/-", "{operator: Exists}"))},
		"empty args are filled":      {container("args: []"), byHand(set(mainContainer+"/args", "[x]"))},
		"empty resources are filled": {container("resources: {}"), byHand(set(mainContainer+"/resources", "{limits: {cpu: '1'}}"))},
		"an empty value is filled":   {configMap("data: {a: ''}"), byHand("{data: {a: b}}")},
		"a mount is moved":           {mounted, byHand(replace(mainContainer+"/volumeMounts/0/mountPath", "/b"))},
		"a container is renamed":     {container(""), byHand(replace(mainContainer+"/name", "other"))},
		"a pull secret is renamed":   {pod("imagePullSecrets: [{name: a}]"), byHand(replace("/spec/template/spec/imagePullSecrets/0/name", "b"))},
		"the account is changed":     {pod("serviceAccount: a"), byHand(replace("/spec/template/spec/serviceAccountName", "admin"))},
		"a controller's argument":    {container("args: [a]"), byController(set(mainContainer+"/args/-", "b"))},
		"UDP is taken out":           {ports(tcp53, udp53), byHand(remove("/spec/ports/1"))},
		"kubectl set env":            {container(""), edit{"kubectl-set", set(mainContainer+"/env", "[{name: DEBUG, value: '1'}]")}},
		"oc set env":                 {env("{name: A}"), edit{"oc", set(mainContainer+"/env/0", "{name: DEBUG, value: '1'}")}},
		"a variable is overridden":   {env("{name: A, value: a}"), byHand(set(mainContainer+"/env/-", "{name: A, value: b}"))},
		"an older version is edited": {autoscaler("v1", "targetCPUUtilizationPercentage: 60"), byHand("{spec: {targetCPUUtilizationPercentage: 10}}")},
	})
}

func TestAdditionsStay(t *testing.T) {
	t.Parallel()
	aggregated := "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: NS}, aggregationRule: {clusterRoleSelectors: [{matchLabels: {to: all}}]}, rules: []}"
	webhook := `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: NS},
  webhooks: [{name: a.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {url: 'https://127.0.0.1:1', caBundle: ''}}]}`
	for name, c := range map[string]struct {
		manifest string
		edit     edit
		// noted is the path that a preview names.
		noted string
	}{
		"a key":                     {configMap("data: {a: b}"), byHand("{data: {c: d}}"), "data.c"},
		"a label":                   {configMap("metadata: {name: web, labels: {}}"), byHand("{metadata: {labels: {c: ''}}}"), "metadata.labels.c"},
		"a port":                    {service(http80), byHand(set("/spec/ports/0", udp53)), "spec.ports[name=udp]"},
		"UDP beside TCP":            {ports(tcp53), byHand(set("/spec/ports/0", udp53)), "spec.ports[name=udp]"},
		"a selector's key":          {service(http80), byHand("{spec: {selector: {c: d}}}"), "spec.selector.c"},
		"a sidecar":                 {container(""), byHand(set("/spec/template/spec/containers/-", "{name: side, image: side, env: [{name: A}]}")), "spec.template.spec.containers[name=side]"},
		"a second mount":            {mounted, byHand(set(mainContainer+"/volumeMounts/-", "{name: v, mountPath: /b}")), "spec.template.spec.containers[name=main].volumeMounts[name=v]"},
		"a changed default":         {container(""), byHand(set(mainContainer+"/imagePullPolicy", "Always")), "spec.template.spec.containers[name=main].imagePullPolicy"},
		"an injected env":           {env("{name: A}"), byController(set(mainContainer+"/env/0", "{name: AGENT, value: '1'}")), "spec.template.spec.containers[name=main].env[name=AGENT]"},
		"an injected bundle":        {configMap("data: {}"), byController("{data: {ca: x}}"), "data.ca"},
		"a pull secret":             {of("v1", "ServiceAccount", "imagePullSecrets: [{name: a}]"), byHand(set("/imagePullSecrets/0", "{name: b}")), "imagePullSecrets[name=b]"},
		"a first pull secret":       {of("v1", "ServiceAccount", "imagePullSecrets: []"), byHand(set("/imagePullSecrets", "[{name: b}]")), "imagePullSecrets[name=b]"},
		"a controller's toleration": {pod("tolerations: [{key: a, operator: Exists}]"), byController(set("/spec/template/spec/tolerations/-", "{key: b, operator: Exists}")), "spec.template.spec.tolerations"},
		"undeclared scaling":        {deployment(""), byHand("{spec: {replicas: 7}}"), ""},
		"aggregated rules":          {aggregated, byHand("{rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]}"), ""},
		"a caBundle":                {webhook, byHand(set("/webhooks/0/clientConfig/caBundle", "Y2E=")), ""},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.declare(c.manifest).done()
			r.edit(r.path(c.manifest), c.edit)
			edited := r.live(c.manifest)
			quiet := r.done()
			assert.NotContains(t, fmt.Sprint(quiet.requests), "PATCH", "not even a dry run")
			assert.Empty(t, quiet.notes)

			r.configure = func(set *apply.Set) { set.Previewing = true }
			if notes := r.done().notes; c.noted == "" {
				assert.Empty(t, notes)
			} else {
				assert.Contains(t, notes, "what "+c.edit.manager+" has added stays: "+c.noted)
			}

			for _, value := range []string{"one", "two"} {
				r.configure = func(set *apply.Set) { set.Objects[0] = annotated(set.Objects[0], value) }
				assert.Len(t, r.done().did, 1)
			}
			now := r.live(c.manifest)
			for _, object := range []manifest.Live{edited, now} {
				object["metadata"] = object.Get("metadata", "labels")
			}
			assert.Equal(t, edited, now, "also through later commits")
		})
	}
}

func TestAClaimThatSomeoneHasExpandedIsReported(t *testing.T) {
	r := newRig(t)
	r.Create(t, "/apis/storage.k8s.io/v1/storageclasses", "{metadata: {name: "+r.ns+"}, provisioner: example.com/disk, allowVolumeExpansion: true}")
	claim := of("v1", "PersistentVolumeClaim", "spec: {storageClassName: NS, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}")
	r.declare(claim).done()
	r.Patch(t, r.path(claim)+"/status", `{"status": {"phase": "Bound", "capacity": {"storage": "1Gi"}}}`)
	r.edit(r.path(claim), byHand("{spec: {resources: {requests: {storage: 2Gi}}}}"))
	assert.Contains(t, r.done().notes, "kubectl-patch has raised spec.resources.requests.storage")
}
