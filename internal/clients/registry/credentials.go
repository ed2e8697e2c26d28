package registry

import (
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
)

// Credentials are the logins to choose from for an image. The zero value has none.
type Credentials struct {
	// ByPrefix has logins whose Scope is a pattern for Matches. The first that matches is used.
	ByPrefix []Login
	// Fallback, if set, is for other images. Its Scope is a host, or empty for any host.
	Fallback *Login
}

// Login is an account at a registry.
type Login struct {
	// Scope says which images it is for. It may be spelled as a URL.
	Scope              string
	Username, Password string
}

func (l Login) scope() string {
	scope := strings.TrimPrefix(l.Scope, "https://")
	scope = strings.TrimPrefix(scope, "http://")
	return strings.TrimSuffix(scope, "/")
}

func (l Login) isForHost(host string) bool {
	if l.scope() == "" {
		return true
	}
	own, err := name.NewRegistry(l.scope())
	return err == nil && own.Name() == host
}

func (l Login) authenticator() authn.Authenticator {
	return &authn.Basic{Username: l.Username, Password: l.Password}
}

func (c Credentials) of(image string, ref name.Reference) authn.Authenticator {
	for _, login := range c.ByPrefix {
		if login.scope() != "" && Matches(image, login.scope()) {
			return login.authenticator()
		}
	}
	if c.Fallback != nil && c.Fallback.isForHost(ref.Context().RegistryStr()) {
		return c.Fallback.authenticator()
	}
	return authn.Anonymous
}
