// Package tokens is openshift-serviceaccount-tokens: it copies a service
// account's token into the namespaces that ask for it.
package tokens

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"

	"qfleet/integrations"
	"qfleet/internal/bundle/compile"
	"qfleet/internal/bundle/queries"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
	"qfleet/internal/kube"
	"qfleet/internal/kube/apply"
	"qfleet/internal/kube/manifest"
)

const (
	name       = "openshift-serviceaccount-tokens"
	version    = "0.1.0"
	tokenType  = "kubernetes.io/service-account-token"
	accountKey = "kubernetes.io/service-account.name"
)

// Integration is openshift-serviceaccount-tokens.
var Integration = &integrations.Integration{
	Name:    name,
	Options: []integrations.Option{{Name: "vault-output-path"}},
	Desired: []compile.Reader{compile.Read(query, desired)},
	Stamp:   name,
	Render:  render,
	Inspect: integrations.InspectRendered("openshiftServiceAccountTokens"),
	Plan:    planTokens,
}

var query = compile.NewQuery(compile.Namespaces, queries.TokenNamespaces, (*queries.TokenNamespacesResponse).GetItems)

// fragment is a namespace's own list of copies, or another's need for a token from it.
type fragment struct {
	Admin  bool        `json:"admin,omitempty"`
	Copies []tokenCopy `json:"copies,omitempty"`
	// Account must have a token. The source's own step sees to that, so that
	// two namespaces which want one do not make two.
	Account string `json:"account,omitempty"`
}

type tokenCopy struct {
	Name    string      `json:"name"`
	Account string      `json:"account"`
	Source  spec.Target `json:"source"`
	Admin   bool        `json:"admin,omitempty"`
	// Cluster is nil if the source's cluster is not to be contacted.
	Cluster *spec.Cluster `json:"cluster,omitempty"`
}

func desired(f *compile.File, ns *queries.TokenNamespace) error {
	if queries.Value(ns.Delete) || f.Cluster(ns.Cluster.Name) == nil {
		return nil
	}
	entries := ns.OpenshiftServiceAccountTokens
	for _, shared := range ns.SharedResources {
		entries = slices.Concat(entries, shared.OpenshiftServiceAccountTokens)
	}
	target := spec.NamespaceTarget(ns.Cluster.Name, ns.Name)
	own := fragment{Admin: queries.Value(ns.ClusterAdmin)}
	if len(entries) == 0 {
		return f.LeaveAlone(target, spec.Scope{Admin: own.Admin})
	}
	for _, entry := range entries {
		from := entry.Namespace
		c := tokenCopy{
			Name:    cmp.Or(queries.Value(entry.Name), from.Cluster.Name+"-"+from.Name+"-"+entry.ServiceAccountName),
			Account: entry.ServiceAccountName, Source: spec.NamespaceTarget(from.Cluster.Name, from.Name),
			Admin: queries.Value(from.ClusterAdmin), Cluster: f.Cluster(from.Cluster.Name),
		}
		if !slices.Contains(own.Copies, c) {
			own.Copies = append(own.Copies, c)
		}
		if !queries.Value(from.Delete) {
			if err := f.Want(c.Source, fragment{Admin: c.Admin, Account: c.Account}); err != nil {
				return err
			}
		}
	}
	return f.WantIn(target, spec.Scope{Admin: own.Admin, Types: []string{"Secret"}}, own)
}

func render(ctx context.Context, step *integrations.Step) (*apply.Set, error) {
	fragments, err := integrations.Pieces[fragment](step)
	if err != nil {
		return nil, err
	}
	set := &apply.Set{Stamp: manifest.Stamp{Integration: name, Version: version}, Namespace: step.Target.Name, Types: []apply.Type{{Kind: "Secret"}}}
	var errs []error
	for _, p := range fragments {
		set.Admin = set.Admin || p.Data.Admin
		for _, c := range p.Data.Copies {
			set.Kept = append(set.Kept, c.Name)
			if c.Cluster == nil {
				set.Notes = append(set.Notes, fmt.Sprintf("Secret/%s is left as it is: the cluster %s disables %s, or its file is broken", c.Name, c.Source.Cluster, name))
				continue
			}
			token, err := c.read(ctx, step)
			if errors.Is(err, integrations.ErrOffline) {
				set.Notes = append(set.Notes, fmt.Sprintf("Secret/%s will hold the token of %s in %s, which only that cluster knows", c.Name, c.Account, c.Source))
				continue
			}
			if err == nil {
				err = set.AddNew(map[string]any{
					"apiVersion": "v1", "kind": "Secret", "type": "Opaque",
					"metadata": map[string]any{"name": c.Name}, "data": map[string]any{"token": token},
				}, p.File)
			}
			errs = append(errs, err)
		}
	}
	return set, errors.Join(errs...)
}

// read returns the token in base64.
func (c tokenCopy) read(ctx context.Context, step *integrations.Step) (string, error) {
	view, err := step.Connect(ctx, c.Cluster, c.Admin)
	if err != nil {
		return "", err
	}
	secret, err := tokenSecret(ctx, view, c.Source.Name, c.Account)
	if err != nil {
		return "", fmt.Errorf("the token of %s in %s: %w", c.Account, c.Source, err)
	}
	token := secret.String("data", "token")
	plain, err := base64.StdEncoding.DecodeString(token)
	if token == "" || err != nil {
		return "", fault.Waitf("the service account %s in %s has no token yet", c.Account, c.Source)
	}
	step.Conceal(string(plain))
	return token, nil
}

// tokenSecret returns the first by name of an account's token Secrets, or nil.
func tokenSecret(ctx context.Context, view *kube.View, namespace, account string) (manifest.Live, error) {
	secrets, err := view.List(ctx, kube.Secrets, namespace)
	for _, secret := range secrets {
		if secret.String("type") == tokenType && secret.Annotation(accountKey) == account {
			return secret, nil
		}
	}
	return nil, err
}
