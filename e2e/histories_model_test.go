package e2e

import (
	"fmt"
	"slices"
	"strings"

	"qfleet/internal/kube/manifest"
)

// kindModel is all that the random histories do to one kind.
type kindModel struct {
	// frame is the manifest, with a %s for each of choices. A commit chooses anew for some.
	frame   string
	choices [][]string
	// drifts edit what is declared, by hand, and may do nothing.
	drifts []func(live, declared manifest.Live)
	// additions put something beside it. They apply to a manifest as well.
	additions []addition
}

type addition struct {
	manager string
	add     func(manifest.Live)
}

type fields = map[string]any

// theirs is in the name of every item that is an addition.
const theirs = "theirs"

// within returns the mapping at a path, and makes it if it is missing.
func within(object manifest.Live, path ...string) manifest.Live {
	for _, key := range path {
		if _, ok := object[key].(fields); !ok {
			object[key] = fields{}
		}
		object = object[key].(fields)
	}
	return object
}

func appendTo(parent manifest.Live, key string, item any) {
	items, _ := parent[key].([]any)
	parent[key] = append(items, item)
}

// ours returns the items of a list that are no additions.
func ours(parent manifest.Live, key string) []manifest.Live {
	return slices.DeleteFunc(parent.Items(key), func(item manifest.Live) bool { return strings.Contains(item.String("name"), theirs) })
}

// editFirst edits the first of them, if there is one.
func editFirst(parent manifest.Live, key string, edit func(manifest.Live)) {
	if items := ours(parent, key); len(items) > 0 {
		edit(items[0])
	}
}

func dropLast(parent manifest.Live, key string) {
	items, _ := parent[key].([]any)
	for i, item := range slices.Backward(items) {
		if !strings.Contains(fmt.Sprint(item), theirs) {
			parent[key] = slices.Delete(items, i, i+1)
			return
		}
	}
}

func podOf(workload manifest.Live) manifest.Live { return within(workload, "spec", "template", "spec") }

func mainOf(workload manifest.Live) manifest.Live { return ours(podOf(workload), "containers")[0] }

var (
	metadataChoices = []string{"", "labels: {a: b}", "labels: {a: c, d: e}, annotations: {a: b}", "labels: null", "annotations: {}"}

	addedLabel      = addition{"kubectl-label", func(o manifest.Live) { within(o, "metadata", "labels")[theirs] = "1" }}
	addedAnnotation = addition{"some-operator", func(o manifest.Live) { within(o, "metadata", "annotations")[theirs] = "1" }}
)

func workloadModel(kind string, strategies ...string) kindModel {
	return kindModel{
		frame: "{apiVersion: apps/v1, kind: " + kind + `, metadata: {name: web, %s}, spec: {%s %s selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {%s %s volumes: [%s], containers: [{name: main, image: '%s', %s %s %s %s %s %s}]}}}}`,
		choices: [][]string{
			metadataChoices, {"", "replicas: 2,", "replicas: 0,"}, append(strategies, ""),
			{"", "serviceAccountName: runner,", "serviceAccountName: other,", "hostNetwork: false,"},
			{"", "tolerations: [{key: a, operator: Exists}],", "tolerations: [],", "nodeSelector: {a: b},"},
			{"{name: v, emptyDir: {}}", "{name: v, secret: {secretName: a}}", "{name: w, emptyDir: {}}, {name: v, configMap: {name: a}}"},
			{"web:1", "web:2", "web:latest"},
			{"", "args: [--min, '1', --max, '9'],", "args: [a, b],", "args: [],"},
			{
				"", "env: [{name: A, value: a}],", "env: [{name: A, value: a}, {name: B}, {name: A, value: b}],", "env: [{name: B}, {name: A, value: a}],",
				"env: [{name: A, valueFrom: {secretKeyRef: {name: a, key: a}}}],", "env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}],",
			},
			{"", "ports: [{name: tcp, containerPort: 53}],", "ports: [{name: tcp, containerPort: 53}, {name: udp, containerPort: 53, protocol: UDP}],"},
			{"", "volumeMounts: [{name: v, mountPath: /a}],", "volumeMounts: [{name: v, mountPath: /a, readOnly: true}, {name: v, mountPath: /b}],"},
			{"", "readinessProbe: {httpGet: {port: 80}},", "readinessProbe: {tcpSocket: {port: 80}, periodSeconds: 3},"},
			{"", "resources: {}", "resources: {limits: {memory: 1024Mi}}", "resources: {requests: {cpu: 0.5}, limits: {cpu: 1}}"},
		},
		drifts: []func(live, declared manifest.Live){
			func(live, _ manifest.Live) { mainOf(live)["image"] = "edited:1" },
			func(live, declared manifest.Live) {
				if declared.Get("spec", "replicas") != nil {
					within(live, "spec")["replicas"] = 7
				}
			},
			func(live, _ manifest.Live) {
				args, _ := mainOf(live)["args"].([]any)
				slices.Reverse(args)
			},
			func(live, _ manifest.Live) { appendTo(mainOf(live), "env", fields{"name": "DEBUG", "value": "1"}) },
			func(live, _ manifest.Live) { dropLast(mainOf(live), "env") },
			func(live, _ manifest.Live) { dropLast(mainOf(live), "ports") },
			func(live, _ manifest.Live) {
				editFirst(mainOf(live), "env", func(item manifest.Live) { item["value"], item["valueFrom"] = "edited", nil })
			},
			func(live, _ manifest.Live) {
				editFirst(mainOf(live), "volumeMounts", func(item manifest.Live) { item["mountPath"] = "/edited" })
			},
			func(live, _ manifest.Live) {
				editFirst(mainOf(live), "ports", func(item manifest.Live) { item["containerPort"] = 54 })
			},
			func(live, _ manifest.Live) {
				if mainOf(live)["readinessProbe"] != nil {
					mainOf(live)["readinessProbe"] = fields{"exec": fields{"command": []any{"true"}}}
				}
			},
			func(live, _ manifest.Live) {
				if podOf(live)["tolerations"] != nil {
					appendTo(podOf(live), "tolerations", fields{"operator": "Exists"})
				}
			},
		},
		additions: []addition{
			addedLabel, addedAnnotation,
			{"injector", func(o manifest.Live) { appendTo(podOf(o), "containers", fields{"name": theirs, "image": "side:1"}) }},
			{"injector", func(o manifest.Live) { appendTo(mainOf(o), "env", fields{"name": theirs, "value": "1"}) }},
			{"kubectl-edit", func(o manifest.Live) { mainOf(o)["workingDir"] = "/tmp" }},
			{"kubectl-edit", func(o manifest.Live) {
				appendTo(podOf(o), "volumes", fields{"name": theirs, "hostPath": fields{"path": "/"}})
			}},
		},
	}
}

func appendDrift(item string, path ...string) func(live, declared manifest.Live) {
	return func(live, _ manifest.Live) {
		last := len(path) - 1
		appendTo(within(live, path[:last]...), path[last], map[string]any(parsed(item)))
	}
}

func dropDrift(path ...string) func(live, declared manifest.Live) {
	return func(live, _ manifest.Live) {
		last := len(path) - 1
		dropLast(within(live, path[:last]...), path[last])
	}
}

const (
	dialGroup = "histories.example.com"
	dialItem  = "items: {type: object, required: [name], properties: {name: {type: string}, weight: {type: integer, default: 1}}}"
	dialCRD   = `{metadata: {name: dials.` + dialGroup + `}, spec: {group: ` + dialGroup + `, scope: Namespaced, names: {kind: Dial, plural: dials},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {
    size: {type: string, default: m}, theirs: {type: string}, whole: {type: array, ` + dialItem + `},
    backup: {type: object, properties: {bucket: {type: string}, days: {type: integer, default: 7}}},
    keyed: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name], ` + dialItem + `}}}}}}}]}}`
)

var kindModels = []kindModel{
	workloadModel("Deployment", "strategy: {type: Recreate},", "strategy: {rollingUpdate: {maxSurge: 1}},"),
	workloadModel("StatefulSet", "updateStrategy: {type: OnDelete},", "updateStrategy: {type: RollingUpdate},"),
	{
		frame: "{apiVersion: v1, kind: Service, metadata: {name: web, %s}, spec: {selector: {%s}, ports: [%s], %s}}",
		choices: [][]string{
			metadataChoices, {"app: web", "app: web, tier: front"},
			{
				"{name: tcp, port: 53}", "{name: tcp, port: 53}, {name: udp, port: 53, protocol: UDP}", "{name: udp, port: 53, protocol: UDP}, {name: http, port: 80}",
				"{name: udp, port: 53, protocol: UDP, targetPort: 5353}, {name: tcp, port: 53, targetPort: 5353}",
			},
			{"", "clusterIP: None", "type: ClusterIP", "type: NodePort", "type: LoadBalancer, externalTrafficPolicy: Local", "sessionAffinity: ClientIP"},
		},
		drifts: []func(live, declared manifest.Live){
			dropDrift("spec", "ports"),
			func(live, _ manifest.Live) {
				editFirst(within(live, "spec"), "ports", func(item manifest.Live) { item["port"] = 8080 })
			},
			func(live, _ manifest.Live) { within(live, "spec", "selector")["app"] = "edited" },
		},
		additions: []addition{
			addedLabel, addedAnnotation,
			{"kubectl-edit", func(o manifest.Live) { appendTo(within(o, "spec"), "ports", fields{"name": theirs, "port": 9090}) }},
		},
	},
	{
		frame: "{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: web, %s}, %s}",
		choices: [][]string{metadataChoices, {
			"", "rules: []", "rules: [{apiGroups: [''], resources: [pods], verbs: [get, list]}]",
			"rules: [{apiGroups: [''], resources: [pods], verbs: [get], resourceNames: [a]}, {apiGroups: [apps], resources: ['*'], verbs: [get]}]",
		}},
		drifts: []func(live, declared manifest.Live){
			appendDrift("{apiGroups: ['*'], resources: ['*'], verbs: ['*']}", "rules"), dropDrift("rules"),
			func(live, _ manifest.Live) {
				editFirst(live, "rules", func(rule manifest.Live) { appendTo(rule, "verbs", "delete") })
			},
		},
		additions: []addition{addedLabel, addedAnnotation},
	},
	{
		frame: "{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: web, %s}, roleRef: {%s}, %s}",
		choices: [][]string{
			metadataChoices, {"kind: ClusterRole, name: view", "kind: ClusterRole, name: edit", "kind: Role, name: view"},
			{"", "subjects: [{kind: User, name: ann}]", "subjects: [{kind: ServiceAccount, name: ci}]", "subjects: [{kind: ServiceAccount, name: ci, namespace: one}]"},
		},
		drifts:    []func(live, declared manifest.Live){appendDrift("{kind: User, name: guest}", "subjects"), dropDrift("subjects")},
		additions: []addition{addedLabel, addedAnnotation},
	},
	{
		frame: "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: web, %s}, spec: {%s %s %s podSelector: {%s}}}",
		choices: [][]string{
			metadataChoices, {"", "ingress: [],", "ingress: [{from: [{podSelector: {}}], ports: [{port: 80}]}],"},
			{"", "egress: [],", "egress: [{ports: [{port: 53, protocol: UDP}]}],"}, {"", "policyTypes: [Ingress, Egress],"}, {"", "matchLabels: {app: web}"},
		},
		drifts: []func(live, declared manifest.Live){
			appendDrift("{}", "spec", "ingress"), appendDrift("{}", "spec", "egress"), dropDrift("spec", "egress"),
			func(live, _ manifest.Live) { within(live, "spec", "podSelector", "matchLabels")["edited"] = "1" },
			func(live, _ manifest.Live) { within(live, "spec")["policyTypes"] = []any{"Egress"} },
		},
		additions: []addition{addedLabel, addedAnnotation},
	},
	{
		frame: "{apiVersion: " + dialGroup + "/v1, kind: Dial, metadata: {name: web, %s}, spec: {%s %s %s %s}}",
		choices: [][]string{
			metadataChoices, {"size: s,", "size: l,"}, {"", "backup: {bucket: a},", "backup: {bucket: a, days: 30},", "backup: {},"},
			{"", "whole: [{name: a}],", "whole: [{name: b}, {name: a, weight: 2}],", "whole: [],"},
			{"", "keyed: [{name: a}]", "keyed: [{name: b}, {name: a, weight: 2}]"},
		},
		drifts: []func(live, declared manifest.Live){
			dropDrift("spec", "keyed"), dropDrift("spec", "whole"),
			func(live, _ manifest.Live) { within(live, "spec")["size"] = "edited" },
			func(live, _ manifest.Live) {
				if live.Get("spec", "whole") != nil {
					appendTo(within(live, "spec"), "whole", fields{"name": "edited"})
				}
			},
		},
		additions: []addition{
			addedLabel, addedAnnotation,
			{"kubectl-edit", func(o manifest.Live) { within(o, "spec")[theirs] = "1" }},
			{"some-operator", func(o manifest.Live) { appendTo(within(o, "spec"), "keyed", fields{"name": theirs, "weight": 5}) }},
		},
	},
}
