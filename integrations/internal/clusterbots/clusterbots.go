// Package clusterbots is openshift-cluster-bots: it makes the tokens by which the
// other integrations reach a cluster, and asks for them to be put in its file.
package clusterbots

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"qfleet/integrations"
	"qfleet/integrations/internal/shared/ocmorg"
	"qfleet/internal/bundle/compile"
	"qfleet/internal/bundle/queries"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
)

const (
	name    = "openshift-cluster-bots"
	version = "0.1.0"
)

var defaults = map[string]string{
	"vault-creds-path":                "app-sre/creds/kube-configs",
	"dedicated-admin-namespace":       "dedicated-admin",
	"dedicated-admin-service-account": "app-sre",
	"cluster-admin-namespace":         "app-sre",
	"cluster-admin-service-account":   "app-sre-cluster-admin-bot",
}

// Integration is openshift-cluster-bots.
var Integration = &integrations.Integration{
	Name: name,
	Options: []integrations.Option{
		{Name: "gitlab-project-id"}, {Name: "vault-creds-path"},
		{Name: "dedicated-admin-namespace"}, {Name: "dedicated-admin-service-account"},
		{Name: "cluster-admin-namespace"}, {Name: "cluster-admin-service-account"},
	},
	Desired: []compile.Reader{compile.Read(ocmorg.Clusters, desired)},
	Plan:    planBots,
}

var details = compile.NewQuery(compile.Clusters, queries.BotClusters, (*queries.BotClustersResponse).GetItems)

// wanted is what a cluster's file says of its tokens.
type wanted struct {
	// Problem, unless empty, is why the rest is not known. It fails the step for good.
	Problem      string              `json:"problem,omitempty"`
	Organisation ocmorg.Organisation `json:"organisation,omitzero"`
	// Entries are those of the lists or, without any, the single tokens that are missing.
	Entries []entry `json:"entries,omitempty"`
}

// entry has no name in single mode.
type entry struct {
	Admin     bool            `json:"admin,omitempty"`
	Name      string          `json:"name,omitempty"`
	Namespace string          `json:"namespace,omitempty"`
	Active    *bool           `json:"active,omitempty"`
	Delete    *bool           `json:"delete,omitempty"`
	Secret    *spec.SecretRef `json:"secret,omitempty"`
}

func (e entry) listed() bool  { return e.Name != "" }
func (e entry) deleted() bool { return queries.Value(e.Delete) }
func (e entry) hasWork() bool { return e.deleted() || e.Secret == nil }

// field is the key of the cluster's file that the entry is, or is in.
func (e entry) field() string {
	field := "automationToken"
	if e.Admin {
		field = "clusterAdminAutomationToken"
	}
	if e.listed() {
		field += "s"
	}
	return field
}

func desired(f *compile.File, c *queries.OCMCluster) error {
	cluster := f.Cluster(c.Name)
	if c.Ocm == nil || cluster == nil || cluster.ServerURL == "" {
		return nil
	}
	entries, err := entriesOf(f)
	if len(entries) == 0 && err == nil {
		return nil
	}
	w := wanted{Entries: entries}
	if err == nil {
		w.Organisation, err = ocmorg.Of(f)
	}
	if err != nil {
		w = wanted{Problem: err.Error()}
	}
	return f.Want(spec.ClusterTarget(c.Name), w)
}

func entriesOf(f *compile.File) (entries []entry, _ error) {
	c, err := compile.Lookup(f, details, f.Path)
	if err != nil {
		return nil, err
	}
	admin, list := queries.Value(c.ClusterAdmin), c.AutomationTokens
	if admin {
		list = slices.Concat(list, c.ClusterAdminAutomationTokens)
	}
	for i, item := range list {
		e := entry{
			Admin: i >= len(c.AutomationTokens), Name: item.Name, Namespace: item.Namespace,
			Active: item.Active, Delete: item.Delete, Secret: compile.SecretRef(item.Secret),
		}
		if e.Name == "" || e.Namespace == "" {
			return nil, fault.Permanentf("%s: each entry of the token lists needs a name and a namespace", f.Path)
		}
		if slices.ContainsFunc(entries, func(other entry) bool { return other.Name == e.Name && other.Namespace == e.Namespace }) {
			return nil, fault.Permanentf("%s: %s: the Secret %s/%s is listed twice", f.Path, e.field(), e.Namespace, e.Name)
		}
		entries = append(entries, e)
	}
	if len(list) == 0 && c.AutomationToken == nil {
		entries = append(entries, entry{})
	}
	if len(list) == 0 && admin && c.ClusterAdminAutomationToken == nil {
		entries = append(entries, entry{Admin: true})
	}
	return entries, nil
}

// token is an entry, with the places that the options give it.
type token struct {
	entry
	account, namespace, secret, vaultPath string
}

func tokenOf(step *integrations.Step, e entry) token {
	option := func(name string) string { return cmp.Or(step.Option(name), defaults[name]) }
	bot := "dedicated-admin"
	t := token{entry: e, vaultPath: option("vault-creds-path") + "/" + step.Target.Cluster}
	if e.Admin {
		bot = "cluster-admin"
	}
	t.account = option(bot + "-service-account")
	t.namespace = cmp.Or(e.Namespace, option(bot+"-namespace"))
	t.secret = cmp.Or(e.Name, t.account+"-token")
	if e.listed() {
		t.vaultPath += "/" + t.namespace + "/" + t.secret
	} else if e.Admin {
		t.vaultPath += "-cluster-admin"
	}
	return t
}

// inPlace reports whether the file points at where we keep the token.
func (t token) inPlace() bool { return t.Secret != nil && t.Secret.Path == t.vaultPath }

// stale spells the file's reference if it is not the one that we would write.
func (t token) stale() string {
	if t.Secret == nil {
		return ""
	}
	if t.inPlace() && t.Secret.Field == "token" && t.Secret.Version == 0 {
		return ""
	}
	return fmt.Sprintf("%s#%s@%d", t.Secret.Path, t.Secret.Field, t.Secret.Version)
}

// check refuses what no Secret can be called, as the names also become a path in Vault.
func (t token) check(file string) error {
	var errs []error
	if len(validation.IsDNS1123Label(t.namespace)) > 0 {
		errs = append(errs, fault.Permanentf("%s: %s: namespace %q cannot be that of a Secret; use lower-case letters, digits and '-'", file, t.field(), t.namespace))
	}
	if len(validation.IsDNS1123Subdomain(t.secret)) > 0 {
		errs = append(errs, fault.Permanentf("%s: %s: name %q cannot be that of a Secret; use lower-case letters, digits, '-' and '.'", file, t.field(), t.secret))
	}
	return errors.Join(errs...)
}
