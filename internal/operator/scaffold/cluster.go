package scaffold

import (
	"regexp"
	"strings"
)

// Cluster is a repository's first cluster.
type Cluster struct {
	Name, Server string
	// CA is in PEM. Empty means the system's authorities.
	CA, ServerName string
	Insecure       bool
	// Token is empty if the user has yet to make one.
	Token string

	// Kubeconfig is empty for the usual one, and Context for a cluster that came from none.
	Kubeconfig, Context string
	// Warnings are about what the kubeconfig says.
	Warnings []string
}

// Placeholder is the cluster of a repository that has none yet.
func Placeholder() Cluster { return Cluster{Name: "example", Server: "https://api.example.com:6443"} }

// contextNames find the cluster in the names that tools give to contexts.
var contextNames = []*regexp.Regexp{
	regexp.MustCompile(`^arn:.*:cluster/(.+)$`),       // aws eks
	regexp.MustCompile(`^.*@([^.@]+)\..*eksctl\.io$`), // eksctl
	regexp.MustCompile(`^gke_[^_]+_[^_]+_(.+)$`),      // gcloud
	regexp.MustCompile(`^[^/]*/([\w-]+)(?::\d+)?/`),   // oc login: PROJECT/SERVER:PORT/USER
	regexp.MustCompile(`@([^@]+)$`),                   // kubeadm: USER@CLUSTER
}

var notInAName = regexp.MustCompile(`[^a-z0-9]+`)

const longestName = 63

// clusterName makes a DNS label, which suits a file, a target and a table of config.toml alike.
func clusterName(context string) string {
	name := context
	for _, pattern := range contextNames {
		if match := pattern.FindStringSubmatch(context); match != nil {
			name = match[1]
			break
		}
	}
	name = strings.Trim(notInAName.ReplaceAllString(strings.ToLower(name), "-"), "-")
	if name == "" {
		return "cluster"
	}
	return strings.TrimRight(name[:min(len(name), longestName)], "-")
}
