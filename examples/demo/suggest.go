package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"qfleet/internal/localcluster"
)

// suggest prints commands to paste into a second terminal.
func suggest(q *qfleet, cluster *localcluster.Cluster, e estate) {
	kubectl, err := localcluster.FindProgram("kubectl")
	if err != nil {
		kubectl = "kubectl"
	}
	heading("Yours to play with. In another terminal:")
	fmt.Print(strings.NewReplacer(
		"{dir}", quote(e.dir),
		"{kubeconfig}", quote(cluster.Kubeconfig),
		"{bin}", quote(filepath.Dir(q.binary)),
		"{kubectl}", quote(kubectl),
		"{env}", strings.Join(append(e.env, ""), " "),
		"{url}", q.url,
	).Replace(suggestions))
	heading("qfleet's log follows. Ctrl-C stops everything and removes the files.")
}

const suggestions = `
   cd {dir}
   export KUBECONFIG={kubeconfig} PATH={bin}:"$PATH"
   alias kubectl={kubectl}

   # Look at the cluster. It has no controllers, so there are no Pods.
   kubectl -n web get configmaps,deployments,services

   # Ask the bundle.
   qfleet query --bundle app-interface '{ namespaces_v1 { name } }'

   # Edit a file that all namespaces share, and call the webhook.
   echo '  LOG_FORMAT: json' >> app-interface/resources/shared/logging.configmap.yml
   curl -X POST {url}/v1/bundles

   # Break something, and have a single full pass mend it.
   kubectl -n web delete service storefront
   {env}qfleet up --once --bundle app-interface --config config.toml
`

// quote makes a path one word for the shell.
func quote(path string) string {
	if !strings.ContainsAny(path, " \t'\"\\$&;()<>|*?`") {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}
