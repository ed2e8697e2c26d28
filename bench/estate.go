package main

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
)

// object is a JSON object. Datafiles have too many shapes for a type each.
type object = map[string]any

const (
	objectsPerNamespace = 10
	appsPerTeam         = 5
	usersPerTeam        = 3
	// namespacePrefix starts the name of every generated namespace.
	namespacePrefix = "app-"
)

var (
	// An app has a namespace for each stage.
	stages       = []string{"dev", "stage", "prod", "canary"}
	runtimes     = []string{"go", "java", "python", "node"}
	managedKinds = []string{"ConfigMap", "Secret", "Service", "Deployment", "ServiceAccount"}
	owners       = []object{{"name": "Owner", "email": "owner@example.com"}}
)

// layout says how large an estate is, and where its namespaces are.
type layout struct {
	namespaces int
	// servers has the URL of each cluster.
	servers []string
	// place gives a namespace's cluster. Nil deals them out in turn.
	place func(namespace int) int
}

func (l layout) clusterOf(namespace int) int {
	if l.place != nil {
		return l.place(namespace)
	}
	return namespace % len(l.servers)
}

func clusterName(cluster int) string { return fmt.Sprintf("cluster-%d", cluster) }
func clusterPath(cluster int) string { return "/clusters/" + clusterName(cluster) + ".yml" }
func appName(namespace int) string {
	return fmt.Sprintf("%s%04d", namespacePrefix, namespace/len(stages))
}
func stageOf(namespace int) string { return stages[namespace%len(stages)] }
func teamName(namespace int) string {
	return fmt.Sprintf("team-%03d", namespace/len(stages)/appsPerTeam)
}
func namespaceName(namespace int) string { return appName(namespace) + "-" + stageOf(namespace) }
func appFile(namespace int, name string) string {
	return "/services/" + appName(namespace) + "/" + name + ".yml"
}
func namespacePath(namespace int) string { return appFile(namespace, "namespaces/"+stageOf(namespace)) }
func configPath(namespace int) string    { return appFile(namespace, stageOf(namespace)+"/config") }

func ref(path string) object { return object{"$ref": path} }

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

// generate returns an app-interface repository. Each namespace has ten objects,
// three of them through a shared resources file, and six from templates.
func generate(l layout) *repository {
	r := newRepository()
	addCommonFiles(r)
	for c, server := range l.servers {
		addCluster(r, c, server)
	}
	monitors, access := map[int]int{}, map[string][]object{}
	for n := range l.namespaces {
		if n%len(stages) == 0 {
			addApp(r, n)
		}
		// The first namespace on a cluster may reach all the others.
		cluster := l.clusterOf(n)
		if _, found := monitors[cluster]; !found {
			monitors[cluster] = n
		}
		addNamespace(r, n, cluster, monitors[cluster])
		role := "edit"
		if stageOf(n) == "prod" {
			role = "view"
		}
		access[teamName(n)] = append(access[teamName(n)], object{"namespace": ref(namespacePath(n)), "role": role})
	}
	for team, grants := range access {
		addTeam(r, team, grants)
	}
	return r
}

func addCommonFiles(r *repository) {
	r.addDatafile("/settings.yml", "app-interface/app-interface-settings", "settings", object{
		"vault": false, "hashLength": 7, "repoUrl": "https://git.example.com/estate", "kubeBinary": "oc", "saasDeployJobTemplate": "deploy",
	})
	r.addDatafile("/product.yml", "app-sre/product", "estate", object{"productOwners": owners})
	for _, stage := range stages {
		r.addDatafile("/environments/"+stage+".yml", "app-sre/environment", stage, object{
			"product": ref("/product.yml"), "servicePhase": strings.Replace(stage, "canary", "prod", 1),
		})
	}
	r.addDatafile("/permission.yml", "access/permission", "oncall", object{"service": "github-org-team", "org": "example", "team": "oncall"})
	r.addDatafile("/escalation.yml", "app-sre/escalation-policy", "default", object{
		"channels": object{"slackUserGroup": []object{ref("/permission.yml")}, "email": []string{"oncall@example.com"}, "jiraBoard": []object{}},
	})
	r.addDatafile("/limits.yml", "openshift/limitrange", "resource-limits", object{"limits": []object{{
		"type": "Container", "default": object{"cpu": "1", "memory": "512Mi"}, "defaultRequest": object{"cpu": "100m", "memory": "128Mi"},
	}}})
	r.addDatafile("/quota.yml", "openshift/quota", "standard", object{"quotas": []object{{
		"name": "compute", "resources": object{"pods": 50, "requests": object{"cpu": "8", "memory": "16Gi"}},
	}}})

	for name, text := range templates() {
		r.putResource(templatePath(name), text)
	}
	r.putResource("/shared/trust.yml", trustManifest())
	r.putResource("/shared/monitoring.yml", header("v1", "ServiceAccount", "monitoring"))
	r.addDatafile("/shared/baseline.yml", "openshift/shared-resources", "baseline", object{
		"openshiftResources": []object{plainUse("/shared/trust.yml"), plainUse("/shared/monitoring.yml"), templateUse("location", nil)},
	})
}

func addCluster(r *repository, cluster int, server string) {
	name := clusterName(cluster)
	host := "." + name + ".example.com"
	r.addDatafile(clusterPath(cluster), "openshift/cluster", name, object{
		"serverUrl": server, "insecureSkipTLSVerify": true, "internal": false,
		"auth":       []object{{"service": "github-org", "org": "example"}},
		"consoleUrl": "https://console" + host, "prometheusUrl": "https://prometheus" + host,
		"alertmanagerUrl": "https://alertmanager" + host, "elbFQDN": "elb" + host,
		"automationToken": object{"path": "clusters/" + name, "field": "token"},
	})
}

func addApp(r *repository, namespace int) {
	app := appName(namespace)
	site := "https://" + app + ".example.com"
	r.addDatafile(appFile(namespace, "app"), "app-sre/app", app, object{
		"onboardingStatus": "OnBoarded", "escalationPolicy": ref("/escalation.yml"), "serviceOwners": owners,
		"appCode": strings.ToUpper(app), "sopsUrl": site, "architectureDocument": site,
		"grafanaUrls": []object{{"title": "Overview", "url": site}},
	})
	r.putResource(appFile(namespace, "dashboard"), dashboardManifest(app))
}

func addNamespace(r *repository, n, cluster, monitor int) {
	app, name, replicas := appName(n), namespaceName(n), 1
	if stageOf(n) == "prod" {
		replicas = 3
	}
	r.putResource(configPath(n), configManifest(name, 0))
	r.addDatafile(namespacePath(n), "openshift/namespace", name, object{
		"labels": object{"team": teamName(n), "stage": stageOf(n)},
		"app":    ref(appFile(n, "app")), "cluster": ref(clusterPath(cluster)), "environment": ref("/environments/" + stageOf(n) + ".yml"),
		"limitRanges": ref("/limits.yml"), "quota": ref("/quota.yml"), "networkPoliciesAllow": []object{ref(namespacePath(monitor))},
		"managedRoles": true, "managedResourceTypes": managedKinds, "sharedResources": []object{ref("/shared/baseline.yml")},
		"openshiftResources": []object{
			plainUse(configPath(n)),
			plainUse(appFile(n, "dashboard")),
			templateUse("serviceaccount", object{"app": app}),
			templateUse("secret", object{"key": digest(name + " key")[:32]}), // Hex is valid base64.
			templateUse("service", object{"app": app}),
			templateUse("deployment", object{"app": app, "tag": "v" + digest(name)[:7], "replicas": replicas}),
			templateUse("runtime-"+runtimes[n/len(stages)%len(runtimes)], object{"replicas": replicas}),
		},
	})
}

func addTeam(r *repository, team string, access []object) {
	role := "/teams/" + team + "/role.yml"
	r.addDatafile(role, "access/role", team, object{"permissions": []object{}, "access": access})
	for u := range usersPerTeam {
		user := fmt.Sprintf("%s-user-%d", team, u)
		r.addDatafile("/teams/"+team+"/users/"+user+".yml", "access/user", user, object{
			"org_username": user, "github_username": user, "roles": []object{ref(role)},
		})
	}
}

func plainUse(path string) object {
	return object{"provider": "resource", "path": path, "__identifier": digest("use of " + path)}
}

func templatePath(name string) string { return "/templates/" + name + ".yml.j2" }

func templateUse(name string, variables object) object {
	use := object{"provider": "resource-template", "type": "jinja2", "path": templatePath(name)}
	if variables != nil {
		use["variables"] = variables
	}
	return use
}
