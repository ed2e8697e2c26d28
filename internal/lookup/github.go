package lookup

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/go-github/v93/github"

	"qfleet/internal/fault"
	"qfleet/internal/queries"
	"qfleet/internal/remote"
	"qfleet/internal/secrets"
	"qfleet/internal/spec"
)

const (
	// From this size on, the contents API leaves the content out.
	largeFile   = 1 << 20
	largestFile = 16 << 20
	// What a commit holds never changes, and GitHub rations requests.
	keepCommitted = time.Hour
)

var (
	repoName = regexp.MustCompile(`^([\w.-]+)/([\w.-]+)$`)
	fullSHA  = regexp.MustCompile(`^[0-9a-f]{40}$`)
)

type gitHubFile struct{ token, owner, repo, path, ref string }

// GitHub returns the text of a file in the repository OWNER/NAME, read with the
// token of the bundle's default GitHub org. GITHUB_API names another server.
func (l *Lookups) GitHub(ctx context.Context, s Site, repo, path, ref string) (string, error) {
	name := repoName.FindStringSubmatch(repo)
	if name == nil {
		return "", fault.Permanent("a GitHub repository is given as OWNER/NAME, and not as a URL")
	}
	if segments := strings.Split(repo+"/"+path, "/"); slices.Contains(segments, "..") || name[1] == "." || name[2] == "." {
		return "", fault.Permanent("%q in the GitHub repository %s: a path must not leave its repository", path, repo)
	}
	token, err := gitHubToken(ctx, s)
	if err != nil {
		return "", err
	}
	file := gitHubFile{token: token, owner: name[1], repo: name[2], path: strings.TrimLeft(path, "/"), ref: ref}
	text, err := l.files.Get(ctx, file, func(ctx context.Context) (string, time.Duration, error) {
		text, err := l.download(ctx, file)
		if fullSHA.MatchString(ref) {
			return text, keepCommitted, err
		}
		return text, keepAnswer, err
	})
	if err != nil {
		return "", fmt.Errorf("%q at %q in the GitHub repository %s: %w", path, ref, repo, err)
	}
	return text, nil
}

func gitHubToken(ctx context.Context, s Site) (string, error) {
	reply, err := queries.GitHubOrgs(ctx, s.GraphQL())
	if err != nil {
		return "", fmt.Errorf("the default GitHub org: %w", err)
	}
	var tokens []queries.SecretRef
	for _, org := range reply.Items {
		if queries.Value(org.Default) {
			tokens = append(tokens, org.Token)
		}
	}
	if len(tokens) != 1 {
		return "", fmt.Errorf("one GitHub org must have default: true, and %d do", len(tokens))
	}
	ref := spec.SecretRef{Path: tokens[0].Path, Field: tokens[0].Field}
	if len(reply.Settings) > 0 && reply.Settings[0].Vault { // The tables of config.toml know no format.
		ref.Format = queries.Value(tokens[0].Format)
	}
	fields, err := s.Secret(ctx, ref.Path, queries.Value(tokens[0].Version))
	if err != nil {
		return "", fmt.Errorf("the default GitHub org: %w", err)
	}
	token, err := secrets.Field(fields, ref)
	return strings.TrimSpace(token), err
}

func (l *Lookups) download(ctx context.Context, f gitHubFile) (string, error) {
	// A client remembers that its token has hit the rate limit.
	client, err := l.gitHubs.Get(ctx, f.token, func(context.Context) (*github.Client, time.Duration, error) {
		server := cmp.Or(os.Getenv("GITHUB_API"), "https://api.github.com")
		client, err := github.NewClient(github.WithAuthToken(f.token), github.WithURLs(&server, nil), github.WithTransport(bounded{}))
		if err != nil {
			return nil, 0, errors.New("the token is empty, or GITHUB_API is not a URL")
		}
		return client, time.Hour, nil
	})
	if err != nil {
		return "", err
	}
	file, folder, response, err := client.Repositories.GetContents(ctx, f.owner, f.repo, f.path, &github.RepositoryContentGetOptions{Ref: f.ref})
	switch {
	case err != nil:
		return "", gitHubError(response, err)
	case folder != nil:
		return "", errors.New("it is a directory")
	case file.GetType() != "file":
		return "", errors.New("the answer is not a file")
	case file.GetSize() > largestFile:
		return "", fmt.Errorf("it is larger than %d MiB", largestFile>>20)
	}
	encoded := file.Content
	if file.GetSize() >= largeFile || file.GetEncoding() == "none" {
		blob, response, err := client.Git.GetBlob(ctx, f.owner, f.repo, file.GetSHA())
		if err != nil {
			return "", gitHubError(response, err)
		}
		encoded = new(blob.GetContent())
	}
	content, err := base64.StdEncoding.DecodeString(queries.Value(encoded))
	if err != nil || encoded == nil || len(content) == 0 && file.GetSize() > 0 {
		return "", remote.ErrNonsense
	}
	return asText(content)
}

func gitHubError(response *github.Response, err error) error {
	_, primary := errors.AsType[*github.RateLimitError](err)
	_, secondary := errors.AsType[*github.AbuseRateLimitError](err)
	switch {
	case primary || secondary:
		return errors.New("the token has used up GitHub's rate limit")
	case response != nil && response.Response != nil && response.StatusCode >= http.StatusMultipleChoices:
		return fmt.Errorf("GitHub answers %s", remote.Status(response.StatusCode))
	}
	return remote.Brief(err)
}

// bounded cuts off an answer that no file of ours would fill, in base64.
type bounded struct{}

func (bounded) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, 2*largestFile)
	}
	return response, err
}
