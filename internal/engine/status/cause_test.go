package status

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"qfleet/internal/core/spec"
)

func TestCausesIgnoreWhereAFailureHappened(t *testing.T) {
	seen := map[string]string{}
	for _, reason := range []string{
		`create ConfigMap/OBJ: configmaps is forbidden: User "bot" cannot create resource "configmaps" in API group "" in the namespace "NS" (from resources/NS/OBJ.yml)`,
		`create Secret/OBJ: secrets is forbidden: User "bot" cannot create resource "secrets" in API group "" in the namespace "NS" (from resources/NS/OBJ.yml)`,
		`update Deployment/OBJ (restarts x): admission webhook "one" denied the request: OBJ in NS on CL`,
		`update Deployment/OBJ: admission webhook "two" denied the request: OBJ in NS on CL`,
		`/clusters/CL.yml: cluster CL has no automationToken`,
		"/services/NS.yml: secret kv/NS/db: permission denied\nanother error in NS",
	} {
		cause := func(cluster, namespace, object string) string {
			id, _ := causeOf(spec.NamespaceTarget(cluster, namespace), strings.NewReplacer("CL", cluster, "NS", namespace, "OBJ", object).Replace(reason))
			return id
		}
		id := cause("prod-1", "web-stage", "app-config")
		assert.Equal(t, id, cause("prod-2", "api-prod", "api-prod"), reason)
		assert.Empty(t, seen[id], reason)
		seen[id] = reason
	}
	_, text := causeOf(spec.NamespaceTarget("c", "create"), `cannot create resource in the namespace "create"`)
	assert.Equal(t, `cannot create resource in the namespace "NAMESPACE"`, text)
}

func TestTheFilesThatAnErrorNamesComeFirst(t *testing.T) {
	reason := "resources/a b.j2:3: undefined\ncreate Secret/x: refused (from resources/s.yml)\n/clusters/c.yml: auth is missing"
	assert.Equal(t, []string{"resources/a b.j2", "resources/s.yml", "data/clusters/c.yml", "data/ns.yml"}, filesToFix(reason, []string{"/ns.yml"}))
}
