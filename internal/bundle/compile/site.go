package compile

import (
	"fmt"

	"qfleet/internal/bundle/queries"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
)

// Settings is app-interface's settings file.
type Settings struct {
	spec.Settings
	RepoURL string
	// State is nil if the file names no place for it.
	State *queries.StateSettings
}

func (p *pass) readSettings() error {
	reply, err := queries.Settings(p.ctx, p.client)
	switch {
	case err != nil:
		return fmt.Errorf("the settings file: %w", oneLine(err))
	// This is also what stops an empty bundle from meaning that nothing is wanted.
	case len(reply.Items) == 0:
		return fault.Permanentf("there is no settings file ($schema: /app-interface/app-interface-settings-1.yml)")
	case len(reply.Items) > 1:
		return fault.Permanentf("there is more than one settings file: %s and %s", reply.Items[0].Path, reply.Items[1].Path)
	}
	file := reply.Items[0]
	p.settings = Settings{Settings: spec.Settings{Vault: file.Vault}, RepoURL: file.RepoUrl, State: file.State}
	return nil
}

type cluster struct {
	*spec.Cluster
	disabled []string
}

var clusterQuery = NewQuery(Clusters, queries.Clusters, (*queries.ClustersResponse).GetItems)

// readClusters returns the clusters by name.
func (p *pass) readClusters() (map[string]cluster, error) {
	clusters := map[string]cluster{}
	err := Read(clusterQuery, func(_ *File, c *queries.Cluster) error {
		if p.isSkipped(c.Path) {
			return nil
		}
		if twin, ok := clusters[c.Name]; ok {
			p.markBroken(twin.File, brokenFile{root: Clusters, err: fmt.Errorf("%s: the cluster %s is also defined by %s", twin.File, c.Name, c.Path)})
			return fmt.Errorf("the cluster %s is also defined by %s", c.Name, twin.File)
		}
		clusters[c.Name] = cluster{
			disabled: queries.Value(c.Disable).Integrations,
			Cluster: &spec.Cluster{
				Name: c.Name, File: c.Path, ServerURL: c.ServerUrl,
				InsecureSkipTLSVerify: queries.Value(c.InsecureSkipTLSVerify),
				Internal:              queries.Value(c.Internal),
				Token:                 token(c.AutomationTokens, c.AutomationToken),
				AdminToken:            token(c.ClusterAdminAutomationTokens, c.ClusterAdminAutomationToken),
			},
		}
		return nil
	}).read(p, Integration{})
	return clusters, err
}

// token picks the first usable entry of a list, or else the single field.
func token(list []queries.TokenEntry, single *queries.SecretRef) *spec.SecretRef {
	for _, entry := range list {
		if queries.Value(entry.Active) && !queries.Value(entry.Delete) && entry.Secret != nil {
			return SecretRef(entry.Secret)
		}
	}
	return SecretRef(single)
}

// SecretRef converts a reference to a secret. It keeps nil.
func SecretRef(ref *queries.SecretRef) *spec.SecretRef {
	if ref == nil {
		return nil
	}
	return &spec.SecretRef{Path: ref.Path, Field: ref.Field, Version: queries.Value(ref.Version), Format: queries.Value(ref.Format)}
}
