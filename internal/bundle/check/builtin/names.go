package builtin

import (
	"qfleet/internal/base/words"
	"qfleet/internal/bundle"
	"qfleet/internal/bundle/check"
	"qfleet/internal/core/diagnostic"
)

// uniqueField is a field whose value no two files of a type may share.
type uniqueField struct{ key, owner string }

// uniqueFields has those that qontract-schemas marks isUnique.
var uniqueFields = map[string][]uniqueField{
	"App_v1":                                {{"name", "an app"}},
	"AWSAccount_v1":                         {{"name", "an AWS account"}},
	"CloudflareAccount_v1":                  {{"name", "a Cloudflare account"}},
	"Cluster_v1":                            {{"name", "a cluster"}},
	"ClusterJumpHost_v1":                    {{"hostname", "a jump host"}},
	"Environment_v1":                        {{"name", "an environment"}},
	"OpenShiftClusterManager_v1":            {{"name", "an OCM organisation"}, {"orgId", "an OCM organisation"}},
	"OpenShiftClusterManagerEnvironment_v1": {{"name", "an OCM environment"}},
	"Role_v1":                               {{"name", "a role"}},
	"SaasFile_v2":                           {{"name", "a saas file"}},
	"SharedResources_v1":                    {{"name", "a set of shared resources"}},
	"SLODocument_v1":                        {{"name", "an SLO document"}},
	"User_v1":                               {{"org_username", "a user"}},
}

func namesOf(content *bundle.Value, s *shape) (names []check.Name) {
	add := func(key, owner string) {
		if v := content.Get(key); v.Is(bundle.String) {
			names = append(names, check.Name{At: diagnostic.Path{{Key: key}}, Group: key + " of " + owner, Value: v.Text})
		}
	}
	for _, f := range uniqueFields[s.name] {
		add(f.key, f.owner)
	}
	// As in qontract-reconcile, a second file counts even if it agrees, or says delete.
	if cluster := content.Get("cluster").Get(refKey); s.name == "Namespace_v1" && cluster.Is(bundle.String) {
		add("name", "a namespace on the cluster "+words.Shorten(cluster.Text, 1000))
	}
	return names
}
