package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"qfleet/internal/testing/localcluster"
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
	heading("The web page is at " + q.url + "/")
	heading("qfleet's log follows. Ctrl-C stops everything and removes the files.")
}

const suggestions = `
   cd {dir}
   export KUBECONFIG={kubeconfig} PATH={bin}:"$PATH" QFLEET_SERVER={url}
   alias kubectl={kubectl}

   # Look at the cluster. It has no controllers, so there are no Pods.
   kubectl -n web get configmaps,deployments,services

   # Look at qfleet, and at the bundle.
   qfleet status
   qfleet status demo/web
   qfleet render --bundle app-interface demo/web
   qfleet query --bundle app-interface '{ namespaces_v1 { name } }'

   # Edit a file that all namespaces share, preview that, and call the webhook.
   echo '  LOG_FORMAT: json' >> app-interface/resources/shared/logging.configmap.yml
   {env}qfleet plan --bundle app-interface --config config.toml
   curl -X POST {url}/v1/bundles

   # Break the cluster, and have a resync mend it.
   kubectl -n web delete service storefront
   qfleet resync demo/web

   # Break a file, and read the dead letter.
   echo 'oops: [' >> app-interface/resources/storefront/service.yml
   curl -X POST {url}/v1/bundles
   qfleet dlq list
   qfleet dlq show demo/web
`

// quote makes a path one word for the shell.
func quote(path string) string {
	if !strings.ContainsAny(path, " \t'\"\\$&;()<>|*?`") {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}
