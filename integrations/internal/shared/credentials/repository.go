package credentials

import (
	"context"
	"errors"
	"fmt"

	"qfleet/internal/bundle/queries"
	"qfleet/internal/clients/gitlabapi"
	"qfleet/internal/clients/gitrepo"
	"qfleet/internal/core/spec"
	"qfleet/internal/secrets"
)

// GitSite is a Site whose config.toml can be read too.
type GitSite interface {
	Site
	Stores() *secrets.Stores
	Conceal(secret string)
}

// OpenRepository opens a repository on any host, without contacting it. The token is
// only for GitHub, where nil means that of the default org.
func OpenRepository(ctx context.Context, site GitSite, sources *gitrepo.Sources, url string, token *spec.SecretRef) (*gitrepo.Repository, error) {
	address, err := gitrepo.ParseAddress(url)
	if err != nil {
		return nil, err
	}
	if address.IsOnGitHub() {
		secret, err := gitHubTokenOf(ctx, site, token)
		if err != nil {
			return nil, err
		}
		return sources.OnGitHub(ctx, secret, address)
	}
	instance, err := gitLabOf(ctx, site, address)
	if err != nil {
		return nil, err
	}
	if instance != nil {
		return sources.OnGitLab(instance, address)
	}
	login, err := gitLogin(ctx, site, address.Host())
	if err != nil {
		return nil, fmt.Errorf("[git.%q] of config.toml: %w", address.Host(), err)
	}
	return sources.OverGit(login, address)
}

func gitHubTokenOf(ctx context.Context, site Site, token *spec.SecretRef) (string, error) {
	if token == nil {
		return GitHubToken(ctx, site)
	}
	return site.SecretField(ctx, *token)
}

// gitLabOf returns nil if the repository is on none of the bundle's instances.
func gitLabOf(ctx context.Context, site Site, address gitrepo.Address) (*gitlabapi.Instance, error) {
	reply, err := queries.GitLabInstances(ctx, site.GraphQL())
	if err != nil {
		return nil, fmt.Errorf("the GitLab instance: %w", err)
	}
	for i, file := range reply.Items {
		if address.IsBelow(file.Url) {
			return connectGitLab(ctx, site, reply, i)
		}
	}
	return nil, nil
}

// gitLogin is bound to its host by config.toml, which no merge request can edit.
func gitLogin(ctx context.Context, site GitSite, host string) (gitrepo.Login, error) {
	fields, err := site.Stores().For(spec.Settings{Vault: false}).Read(ctx, "git/"+host, 0)
	if err != nil {
		return gitrepo.Login{}, nil //nolint:nilerr // There is no such table, or no config.toml.
	}
	if path := textAt(fields, "secret"); path != "" {
		if fields, err = site.Secret(ctx, path, 0); err != nil {
			return gitrepo.Login{}, err
		}
	}
	login := gitrepo.Login{User: textAt(fields, "user"), Token: textAt(fields, "token")}
	if login.Token == "" {
		return login, errors.New("it needs a token, or a secret that has one")
	}
	site.Conceal(login.Token)
	return login, nil
}
