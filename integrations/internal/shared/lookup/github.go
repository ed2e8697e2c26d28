package lookup

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"qfleet/integrations/internal/shared/credentials"
	"qfleet/internal/clients/gitrepo"
	"qfleet/internal/core/fault"
)

// What a commit holds never changes, and GitHub rations requests.
const keepCommitted = time.Hour

var repoName = regexp.MustCompile(`^([\w.-]+)/([\w.-]+)$`)

type gitHubFile struct{ token, owner, repo, path, ref string }

// GitHub returns the text of a file in the repository OWNER/NAME, read with the
// token of the bundle's default GitHub org. GITHUB_API names another server.
func (l *Lookups) GitHub(ctx context.Context, site credentials.Site, repo, path, ref string) (string, error) {
	name := repoName.FindStringSubmatch(repo)
	if name == nil {
		return "", fault.Permanentf("a GitHub repository is given as OWNER/NAME, and not as a URL")
	}
	segments := strings.Split(repo+"/"+path, "/")
	if slices.Contains(segments, "..") || name[1] == "." || name[2] == "." {
		return "", fault.Permanentf("%q in the GitHub repository %s: a path must not leave its repository", path, repo)
	}
	token, err := credentials.GitHubToken(ctx, site)
	if err != nil {
		return "", err
	}
	file := gitHubFile{token: token, owner: name[1], repo: name[2], path: strings.TrimLeft(path, "/"), ref: ref}
	text, err := l.files.Get(ctx, file, func(ctx context.Context) (string, time.Duration, error) {
		text, err := l.download(ctx, file)
		if gitrepo.IsCommit(ref) {
			return text, keepCommitted, err
		}
		return text, keepAnswer, err
	})
	if err != nil {
		return "", fmt.Errorf("%q at %q in the GitHub repository %s: %w", path, ref, repo, err)
	}
	return text, nil
}

func (l *Lookups) download(ctx context.Context, f gitHubFile) (string, error) {
	repository, err := l.gitHubs.Repository(ctx, f.token, f.owner, f.repo)
	if err != nil {
		return "", err
	}
	content, err := repository.File(ctx, f.ref, f.path)
	if err != nil {
		return "", err
	}
	return asText(content)
}
