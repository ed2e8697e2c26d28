package access_test

import (
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/integrations"
	"qfleet/integrations/internal/access"
	"qfleet/internal/base/config"
	"qfleet/internal/bundle/compile"
	"qfleet/internal/bundle/source"
	"qfleet/internal/core/permit"
	"qfleet/internal/kube"
	"qfleet/internal/plan"
	"qfleet/internal/secrets"
	"qfleet/internal/testing/testenv"
	"qfleet/internal/testing/testsite"
)

// The worker's tests show that a step runs again at its plan's Again.
func TestAnExpiringRoleLosesItsAccessAtMidnight(t *testing.T) {
	cluster := testenv.Cluster(t)
	cluster.InstallCRD(t, "user.openshift.io", "Group", "groups", false)
	site := testsite.New(t)
	site.Cluster("east", cluster.URL, "managedClusterRoles: true", "managedGroups: [guests]")
	site.Namespace("east", "default", "managedRoles: true")
	site.Write("data/user.yml", "$schema: /access/user-1.yml", "org_username: guest", "github_username: guest", "roles: [{$ref: /role.yml}]")
	site.Write("data/role.yml", "$schema: /access/role-1.yml", "expirationDate: '2031-01-31'", "access:",
		"- {namespace: {$ref: /namespaces/east/default.yml}, role: edit}", "- {cluster: {$ref: /clusters/east.yml}, clusterRole: view, group: guests}")

	file, err := config.Load(site.Config)
	require.NoError(t, err)
	env := &integrations.Env{
		Integrations: integrations.List{access.RoleBindings, access.ClusterRoleBindings, access.Groups},
		Clusters:     kube.NewPool(slog.Default()), Secrets: secrets.NewStores(file),
	}
	src, err := source.Open(site.Checkout, source.Options{})
	require.NoError(t, err)
	snapshot, err := src.Latest(t.Context())
	require.NoError(t, err)
	list, err := env.Integrations.Select(nil, nil)
	require.NoError(t, err)
	wanted, err := compile.Compile(t.Context(), snapshot, list, nil)
	require.NoError(t, err)

	reconcile := func(now, again time.Time) (did []string) {
		env.Now = func() time.Time { return now }
		for _, s := range wanted.Specs {
			for i := range s.Parts {
				p, err := env.NewRun(s).Plan(t.Context(), &s.Parts[i])
				require.NoError(t, err)
				assert.True(t, again.Equal(p.Again), s.Parts[i].Integration)
				require.NoError(t, p.Perform(permit.Grant(t.Context(), func() error { return nil }), func(s plan.Summary) { did = append(did, s.String()) }))
			}
		}
		return did
	}
	midnight := time.Date(2031, 1, 31, 0, 0, 0, 0, time.UTC)
	assert.Len(t, reconcile(midnight.Add(-time.Nanosecond), midnight), 3)
	assert.ElementsMatch(t, []string{"delete RoleBinding/edit-guest", "delete ClusterRoleBinding/view-guest", "update Group/guests (removes guest)"}, reconcile(midnight, time.Time{}))
}
