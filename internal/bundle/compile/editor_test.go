package compile_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"qfleet/internal/testing/testsite"
)

// editor changes a site at random. Paths come from small pools, so references
// are made, left dangling and mended all the time.
type editor struct {
	*rand.Rand
	site *testsite.Site
	// mistyped allows references that qontract-validator would refuse.
	mistyped bool
	// careless allows edits that break a file; without it they are mended.
	careless bool
	files    map[string]map[string]string
}

// kind is a sort of file: its $schema, and a maker for each key.
type kind struct {
	schema string
	keys   map[string]func(e *editor, n int) string
}

func oneOf(values ...string) func(*editor, int) string {
	return func(e *editor, _ int) string { return values[e.IntN(len(values))] }
}

func pattern(format string) func(*editor, int) string {
	return func(e *editor, _ int) string { return e.fill(format) }
}

func someOf(formats ...string) func(*editor, int) string {
	return func(e *editor, _ int) string {
		var items []string
		for range e.IntN(4) {
			items = append(items, e.fill(formats[e.IntN(len(formats))]))
		}
		return "[" + strings.Join(items, ", ") + "]"
	}
}

func ownName(prefix string) func(*editor, int) string {
	return func(e *editor, n int) string {
		if e.careless || prefix != "c" && e.IntN(4) == 0 {
			n = e.IntN(4)
		}
		return fmt.Sprint(prefix, n)
	}
}

const resourcePool = 8

var (
	entries = someOf("{provider: resource, path: <resource>}", "{provider: resource-template, path: <resource>}",
		"{provider: route, path: <resource>}", "{provider: vault-secret, path: kv/a, version: 1}")
	tokens   = someOf("{serviceAccountName: bot, namespace: <namespace>}")
	switched = oneOf("", "", "true", "false")
	words    = oneOf("a", "b", "c")
)

var kinds = map[string]kind{
	"cluster": {"/openshift/cluster-1.yml", map[string]func(*editor, int) string{
		"name": ownName("c"), "serverUrl": oneOf("https://127.0.0.1:1", "https://127.0.0.1:2"), "description": words,
		"auth": oneOf("[]", "[{service: oidc}]", ""), "automationToken": pattern("{path: p, field: f}"),
		"managedClusterRoles": switched, "managedGroups": oneOf("", "[team]"), "disable": oneOf("", "{integrations: [openshift-resources]}"),
	}},
	"namespace": {"/openshift/namespace-1.yml", map[string]func(*editor, int) string{
		"name": ownName("n"), "cluster": pattern("<cluster>"), "environment": pattern("<environment>"), "description": words,
		"labels": oneOf("", "{a: b}", "{a: c}"), "delete": oneOf("", "", "", "true"), "clusterAdmin": switched, "managedRoles": switched,
		"managedResourceTypes": oneOf("[ConfigMap]", "[ConfigMap, ClusterRole]", "[ClusterRole]", ""),
		"managedResourceNames": oneOf("", "[{resource: ClusterRole, resourceNames: [x]}]", "[{resource: ClusterRole, resourceNames: [x, z]}]"),
		"openshiftResources":   entries, "sharedResources": someOf("<shared>"), "openshiftServiceAccountTokens": tokens,
		"networkPoliciesAllow": someOf("<namespace>"), "limitRanges": pattern("<limits>"), "quota": pattern("<quota>"),
		"app": pattern("<app>"), "managedExternalResources": oneOf("", "true", "true"), "externalResources": someOf(
			"{provider: aws, provisioner: <account>, resources: [{provider: rds, identifier: a, defaults: <resource>, managed_by_erv2: true}]}",
			"{provider: aws, provisioner: <account>, resources: [{provider: rds, identifier: b, defaults: <resource>, managed_by_erv2: true, replica_source: a}]}",
			"{provider: aws, provisioner: <account>, resources: [{provider: s3, identifier: c}]}"),
	}},
	"shared": {"/openshift/shared-resources-1.yml", map[string]func(*editor, int) string{
		"name": words, "openshiftResources": entries, "openshiftServiceAccountTokens": tokens,
	}},
	"role": {"/access/role-1.yml", map[string]func(*editor, int) string{
		"name": words, "expirationDate": oneOf("", "'2040-01-01'"),
		"access": someOf("{namespace: <namespace>, role: view}", "{cluster: <cluster>, clusterRole: view}", "{cluster: <cluster>, group: team}"),
	}},
	"user":        {"/access/user-1.yml", map[string]func(*editor, int) string{"org_username": words, "github_username": words, "roles": someOf("<role>")}},
	"bot":         {"/access/bot-1.yml", map[string]func(*editor, int) string{"openshift_serviceaccount": oneOf("a/b", "a/c"), "roles": someOf("<role>")}},
	"environment": {"/app-sre/environment-1.yml", map[string]func(*editor, int) string{"name": words, "parameters": oneOf("", "{a: 1}"), "labels": oneOf("{}"), "servicePhase": words}},
	"app":         {"/app-sre/app-1.yml", map[string]func(*editor, int) string{"name": words, "appCode": words}},
	"account":     {"/aws/account-1.yml", map[string]func(*editor, int) string{"name": words, "resourcesDefaultRegion": words, "automationToken": pattern("{path: p, field: f}")}},
	"module": {"/external-resources/module-1.yml", map[string]func(*editor, int) string{
		"provision_provider": oneOf("aws"), "provider": oneOf("rds", "rds", "kms"), "module_type": oneOf("terraform"), "outputs_secret_sync": oneOf("true", "false"),
		"reconcile_drift_interval_minutes": oneOf("60"), "reconcile_timeout_minutes": oneOf("30", "60"), "default_channel": oneOf("s"), "channels": oneOf("[{name: s, image: i, version: v}]"),
	}},
	"external": {"/external-resources/settings-1.yml", map[string]func(*editor, int) string{
		"state_dynamodb_account": pattern("<account>"), "state_dynamodb_region": words, "state_dynamodb_table": words, "vault_secrets_path": words,
		"workers_cluster": pattern("<cluster>"), "workers_namespace": pattern("<namespace>"), "outputs_secret_image": words, "outputs_secret_version": words,
		"module_default_resources": oneOf("{requests: {cpu: '1', memory: 1Gi}, limits: {memory: 1Gi}}"), "default_tags": oneOf("{}", "{a: b}"),
	}},
	"saas": {"/app-sre/saas-file-2.yml", map[string]func(*editor, int) string{
		"name": ownName("s"), "app": pattern("<app>"), "managedResourceTypes": oneOf("[]", "[Job]"), "imagePatterns": oneOf("[]"),
		"resourceTemplates": someOf("{name: a, url: u, path: p, targets: [<target>, {namespace: <namespace>, ref: main, promotion: {publish: [c]}}]}",
			"{name: b, url: u, path: p, targets: [{namespace: <namespace>, ref: main, parameters: {A: '{{{ resource.namespace.labels }}}'}}]}",
			`{name: c, url: u, path: p, targets: [{provider: dynamic, ref: main, namespaceSelector: {jsonPathSelectors: {include: ['namespace[?(@.labels.a=="b")]']}}}]}`),
	}},
	"target": {"/app-sre/saas-file-target-1.yml", map[string]func(*editor, int) string{"namespace": pattern("<namespace>"), "ref": words, "promotion": oneOf("", "{subscribe: [c]}")}},
	"limits": {"/openshift/limitrange-1.yml", map[string]func(*editor, int) string{"name": words, "limits": oneOf("[]", "[{type: Pod}]")}},
	"quota":  {"/openshift/quota-1.yml", map[string]func(*editor, int) string{"quotas": oneOf("[]", "[{name: q, resources: {pods: 1}}]")}},
}

// pool says how many files there are of each kind.
var pool = map[string]int{
	"cluster": 2, "namespace": 8, "shared": 3, "role": 3, "user": 3, "bot": 2, "environment": 2, "limits": 2, "quota": 2,
	"app": 2, "account": 2, "module": 1, "external": 1, "saas": 2, "target": 2,
}

var kindNames = slices.Sorted(maps.Keys(pool))

func pathOf(kind string, n int) string { return fmt.Sprintf("/%s/%d.yml", kind, n) }

// fill replaces each <kind> by a reference to a file of that kind.
func (e *editor) fill(format string) string {
	format = strings.ReplaceAll(format, "<resource>", pathOf("resource", e.IntN(resourcePool)))
	for _, name := range kindNames {
		target := name
		if e.mistyped && e.careless && e.IntN(3) == 0 {
			target = "namespace"
		}
		format = strings.ReplaceAll(format, "<"+name+">", "{$ref: "+pathOf(target, e.IntN(pool[target]))+"}")
	}
	return format
}

func (e *editor) write(path string, keys map[string]string) {
	e.files[path] = keys
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if keys[key] != "" {
			lines = append(lines, key+": "+keys[key])
		}
	}
	e.site.Write(e.dir(path), lines...)
}

func (e *editor) dir(path string) string {
	if strings.HasPrefix(path, "/resource/") {
		return "resources" + path
	}
	return "data" + path
}

func (e *editor) create(name string, n int) {
	keys := map[string]string{"$schema": kinds[name].schema}
	for _, key := range slices.Sorted(maps.Keys(kinds[name].keys)) {
		keys[key] = kinds[name].keys[key](e, n)
	}
	e.write(pathOf(name, n), keys)
}

func (e *editor) createResource(n int) {
	e.write(pathOf("resource", n), map[string]string{"data": strings.Repeat(words(e, 0), 1+e.IntN(2)*5000)})
}

func (e *editor) remove(path string) {
	if e.files[path] != nil {
		delete(e.files, path)
		e.site.Remove(e.dir(path))
	}
}

// mend creates every file of the pools that is missing, or was written carelessly.
func (e *editor) mend() {
	e.careless = false
	for _, name := range kindNames {
		for n := range pool[name] {
			if keys := e.files[pathOf(name, n)]; keys == nil || keys["careless"] != "" {
				e.create(name, n)
			}
		}
	}
}

// edit makes one change, and says what it was.
func (e *editor) edit() string {
	name := "namespace"
	if e.IntN(2) == 0 {
		name = kindNames[e.IntN(len(kindNames))]
	}
	n := e.IntN(pool[name])
	path, keys := pathOf(name, n), slices.Sorted(maps.Keys(kinds[name].keys))
	key := keys[e.IntN(len(keys))]
	e.careless = false
	switch dice := e.IntN(100); {
	case dice < 20:
		n = e.IntN(resourcePool)
		e.createResource(n)
		return "write " + pathOf("resource", n)
	case dice < 26:
		path = pathOf("resource", e.IntN(resourcePool))
		e.remove(path)
		return "remove " + path
	case dice < 28:
		e.site.Settings("vault: "+oneOf("true", "false")(e, 0), "hashLength: "+oneOf("7", "8")(e, 0))
		return "settings"
	case dice < 42:
		e.mend()
		return "mend"
	case e.files[path] == nil || dice < 46:
		e.create(name, n)
		return "create " + path
	case dice < 50:
		e.remove(path)
		return "remove " + path
	case dice < 54:
		other := kindNames[e.IntN(len(kindNames))]
		if !e.mistyped || e.IntN(2) == 0 {
			other = name
		}
		to, moved := pathOf(other, e.IntN(pool[other]+1)), e.files[path]
		e.remove(path)
		moved["careless"] = "true"
		e.write(to, moved)
		return "move " + path + " to " + to
	case dice < 62:
		e.careless, e.files[path]["careless"] = true, "true"
	}
	e.files[path][key] = kinds[name].keys[key](e, n)
	if e.careless && e.mistyped && name == "namespace" && e.IntN(3) == 0 {
		e.files[path]["labels"] = e.fill("<namespace>")
	}
	e.write(path, e.files[path])
	return "edit " + key + " of " + path
}
