// Package githubapi reads repositories on GitHub. GITHUB_API names another server.
package githubapi

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"
	"time"

	"github.com/google/go-github/v93/github"

	"qfleet/internal/clients/remote"
)

const (
	// From this size on, the contents API leaves the content out.
	largeFile = 1 << 20
	// LargestFile is the size beyond which a file is refused.
	LargestFile = 16 << 20
	// The largest file fits, in base64.
	largestAnswer = 2 * LargestFile
	// The contents API lists no more, and does not say so.
	largestDirectory = 1000
)

// Clients keeps a client for each token, which remembers having hit the rate limit.
type Clients struct {
	cache *remote.Cache[string, *github.Client]
}

// NewClients contacts nothing.
func NewClients() *Clients { return &Clients{cache: remote.NewCache[string, *github.Client](16)} }

// Repository is one repository. An error for what is not there wraps fs.ErrNotExist.
type Repository struct {
	client      *github.Client
	owner, name string
}

// Repository contacts nothing either.
func (c *Clients) Repository(ctx context.Context, token, owner, name string) (*Repository, error) {
	client, err := c.cache.Get(ctx, token, func(context.Context) (*github.Client, time.Duration, error) {
		server := cmp.Or(os.Getenv("GITHUB_API"), "https://api.github.com")
		transport := remote.Transport{Limit: largestAnswer}
		client, err := github.NewClient(github.WithAuthToken(token), github.WithURLs(&server, nil), github.WithTransport(transport))
		if err != nil {
			return nil, 0, errors.New("the token is empty, or GITHUB_API is not a URL")
		}
		return client, time.Hour, nil
	})
	return &Repository{client: client, owner: owner, name: name}, err
}

// Resolve returns the commit of a ref.
func (r *Repository) Resolve(ctx context.Context, ref string) (string, error) {
	commit, response, err := r.client.Repositories.GetCommit(ctx, r.owner, r.name, url.PathEscape(ref), &github.ListOptions{PerPage: 1})
	if err != nil {
		return "", describe(response, err)
	}
	return commit.GetSHA(), nil
}

// MergeBase returns the newest commit that two share.
func (r *Repository) MergeBase(ctx context.Context, a, b string) (string, error) {
	comparison, response, err := r.client.Repositories.CompareCommits(ctx, r.owner, r.name, a, b, &github.ListOptions{PerPage: 1})
	if err != nil {
		return "", describe(response, err)
	}
	return comparison.GetMergeBaseCommit().GetSHA(), nil
}

func (r *Repository) contents(ctx context.Context, ref, path string) (*github.RepositoryContent, []*github.RepositoryContent, error) {
	file, entries, response, err := r.client.Repositories.GetContents(ctx, r.owner, r.name, path, &github.RepositoryContentGetOptions{Ref: ref})
	if err != nil {
		return nil, nil, describe(response, err)
	}
	return file, entries, nil
}

// File returns a file's content.
func (r *Repository) File(ctx context.Context, ref, path string) ([]byte, error) {
	file, entries, err := r.contents(ctx, ref, path)
	switch {
	case err != nil:
		return nil, err
	case entries != nil:
		return nil, errors.New("it is a directory")
	case file.GetType() != "file":
		return nil, errors.New("the answer is not a file")
	case file.GetSize() > LargestFile:
		return nil, fmt.Errorf("it is larger than %d MiB", LargestFile>>20)
	}
	encoded := file.Content
	if file.GetSize() >= largeFile || file.GetEncoding() == "none" {
		blob, response, err := r.client.Git.GetBlob(ctx, r.owner, r.name, file.GetSHA())
		if err != nil {
			return nil, describe(response, err)
		}
		encoded = new(blob.GetContent())
	}
	if encoded == nil {
		return nil, remote.ErrNonsense
	}
	content, err := base64.StdEncoding.DecodeString(*encoded)
	lost := len(content) == 0 && file.GetSize() > 0
	if err != nil || lost {
		return nil, remote.ErrNonsense
	}
	return content, nil
}

// Walk calls visit for each file in and below a directory, with its path in the repository.
func (r *Repository) Walk(ctx context.Context, ref, directory string, visit func(path string, content []byte) error) error {
	file, entries, err := r.contents(ctx, ref, directory)
	switch {
	case err != nil:
		return err
	case file != nil:
		return errors.New("it is not a directory")
	case len(entries) >= largestDirectory:
		return fmt.Errorf("GitHub lists only %d entries of a directory", largestDirectory)
	}
	for _, entry := range entries {
		inner := path.Join(directory, entry.GetName())
		if !strings.HasPrefix(inner, directory) || len(inner) <= len(directory) {
			return remote.ErrNonsense
		}
		if entry.GetType() == "dir" {
			err = r.Walk(ctx, ref, inner, visit)
		} else {
			err = r.visitFile(ctx, ref, inner, visit)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", entry.GetName(), err)
		}
	}
	return nil
}

func (r *Repository) visitFile(ctx context.Context, ref, path string, visit func(path string, content []byte) error) error {
	content, err := r.File(ctx, ref, path)
	if err != nil {
		return err
	}
	return visit(path, content)
}

func describe(response *github.Response, err error) error {
	_, primary := errors.AsType[*github.RateLimitError](err)
	_, secondary := errors.AsType[*github.AbuseRateLimitError](err)
	status := 0
	if response != nil && response.Response != nil {
		status = response.StatusCode
	}
	switch {
	case primary || secondary:
		return errors.New("the token has used up GitHub's rate limit")
	case status == http.StatusNotFound || status == http.StatusUnprocessableEntity:
		return fmt.Errorf("GitHub answers %s%.0w", remote.Status(status), fs.ErrNotExist)
	case status >= http.StatusMultipleChoices:
		return fmt.Errorf("GitHub answers %s", remote.Status(status))
	}
	return remote.Brief(err)
}
