// Package access holds the integrations that turn roles into access:
// openshift-rolebindings, openshift-clusterrolebindings and openshift-groups.
package access

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"qfleet/integrations"
	"qfleet/internal/bundle/compile"
	"qfleet/internal/bundle/queries"
	"qfleet/internal/core/fault"
	"qfleet/internal/kube/apply"
)

var (
	roles    = compile.NewQuery(compile.Roles, queries.Roles, (*queries.RolesResponse).GetItems)
	clusters = compile.NewQuery(compile.Clusters, queries.RoleClusters, (*queries.RoleClustersResponse).GetItems)
	auths    = compile.NewQuery(compile.Clusters, queries.ClusterAuths, (*queries.ClusterAuthsResponse).GetItems)
)

// fragment comes either from the target's own file, or from a role's.
type fragment struct {
	Scope *scope `json:"place,omitempty"`
	Grant *grant `json:"grant,omitempty"`
}

// scope is a namespace or a cluster where access is managed.
type scope struct {
	Admin bool       `json:"admin,omitempty"`
	Type  apply.Type `json:"type,omitzero"`
	// Groups are managed; Foreign ones belong to OCM.
	Groups  []string `json:"groups,omitempty"`
	Foreign []string `json:"foreign,omitempty"`

	// GitHub and Org say which of its names the cluster knows a user by.
	GitHub bool `json:"github,omitempty"`
	Org    bool `json:"org,omitempty"`
	// AuthError, unless empty, is why that cannot be told. It fails the step if any grant has users.
	AuthError string `json:"authError,omitempty"`
}

// grant is one access item of a role.
type grant struct {
	// Name is the role or the group.
	Name string `json:"name"`
	// Local says that the item has role, not clusterRole.
	Local bool `json:"local,omitempty"`
	// Expires is when the access is revoked. Zero is never.
	Expires time.Time      `json:"expires,omitzero"`
	Users   []queries.User `json:"users,omitempty"`
	// Bots are namespace/name.
	Bots []string `json:"bots,omitempty"`

	file string
}

// withAuth fills in how the cluster names users.
func (p scope) withAuth(f *compile.File, clusterName string) fragment {
	cluster := f.Cluster(clusterName)
	if cluster == nil {
		return fragment{Scope: &p} // Then the step does not run.
	}
	found, err := compile.Lookup(f, auths, cluster.File)
	if err != nil {
		p.AuthError = err.Error()
		return fragment{Scope: &p}
	}
	p.GitHub = len(found.Auth) == 0
	for _, auth := range found.Auth {
		switch auth.Service {
		case "github-org", "github-org-team":
			p.GitHub = true
		case "oidc", "rhidp":
			p.Org = true
		default:
			p.AuthError = fmt.Sprintf("%s: auth: it is not known how the service %s names users", cluster.File, auth.Service)
		}
	}
	return fragment{Scope: &p}
}

func (p *scope) usernames(g grant) (names []string) {
	for _, user := range g.Users {
		if p.GitHub && user.GithubUsername != "" {
			names = append(names, user.GithubUsername)
		}
		if p.Org && user.OrgUsername != "" {
			names = append(names, user.OrgUsername)
		}
	}
	return names
}

// readRoles makes a reader that calls give with each access item of each role.
func readRoles(give func(f *compile.File, item *queries.Access, g grant) error) compile.Reader {
	return compile.Read(roles, func(f *compile.File, role *queries.Role) (err error) {
		g := grant{Users: role.Users}
		if date := queries.Value(role.ExpirationDate); date != "" {
			if g.Expires, err = time.Parse("2006-1-2", date); err != nil {
				return fmt.Errorf("expirationDate: %q is not YYYY-MM-DD", date)
			}
		}
		for _, bot := range role.Bots {
			if account := queries.Value(bot.OpenshiftServiceaccount); strings.Count(account, "/") == 1 {
				g.Bots = append(g.Bots, account)
			}
		}
		for i := range role.Access {
			if err := give(f, &role.Access[i], g); err != nil {
				return err
			}
		}
		return nil
	})
}

// access is what a step works from.
type access struct {
	scopes []*scope
	// grants are those that have not expired, and expiry is when the next one will.
	grants  []grant
	expiry  time.Time
	expired []grant
}

// noteExpiry keeps the earliest. Zero is never.
func (a *access) noteExpiry(at time.Time) {
	if at.IsZero() {
		return
	}
	if a.expiry.IsZero() || at.Before(a.expiry) {
		a.expiry = at
	}
}

func read(step *integrations.Step) (*access, error) {
	fragments, err := integrations.Pieces[fragment](step)
	if err != nil {
		return nil, err
	}
	a := &access{}
	for _, p := range fragments {
		g := p.Data.Grant
		switch {
		case p.Data.Scope != nil:
			a.scopes = append(a.scopes, p.Data.Scope)
		case g.Expires.IsZero() || step.Now().Before(g.Expires):
			g.file = p.File
			a.grants = append(a.grants, *g)
			a.noteExpiry(g.Expires)
		default:
			a.expired = append(a.expired, *g)
		}
	}
	if len(a.scopes) == 0 {
		return nil, fault.Permanentf("%s: access: it refers to a cluster that has no file", fragments[0].File)
	}
	a.grants = slices.DeleteFunc(a.grants, func(g grant) bool { return slices.Contains(a.scopes[0].Foreign, g.Name) })
	namesUsers := slices.ContainsFunc(a.grants, func(g grant) bool { return len(g.Users) > 0 })
	if problem := a.scopes[0].AuthError; problem != "" && namesUsers {
		return nil, fault.Permanentf("%s", problem)
	}
	return a, nil
}
