// Package gitrepo reads files of repositories on GitHub, GitLab and any other Git host, and keeps them by commit.
package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"
	"time"

	"qfleet/internal/clients/githubapi"
	"qfleet/internal/clients/gitlabapi"
	"qfleet/internal/clients/remote"
	"qfleet/internal/core/fault"
)

const (
	// What a commit holds never changes. This only lets go of what is no longer deployed.
	keep        = 24 * time.Hour
	cacheBytes  = 32 << 20
	largestTree = 32 << 20
)

// host is one repository. An error for what is not there wraps fs.ErrNotExist.
type host interface {
	Resolve(ctx context.Context, ref string) (string, error)
	MergeBase(ctx context.Context, a, b string) (string, error)
	File(ctx context.Context, commit, path string) ([]byte, error)
	Walk(ctx context.Context, commit, directory string, visit func(path string, content []byte) error) error
}

// Files has contents by their path below a directory. Callers must not change it.
type Files = map[string][]byte

// Sources is safe for concurrent use.
type Sources struct {
	gitHubs *githubapi.Clients
	mirrors *mirrors
	cache   *remote.Cache[cacheKey, Files]
}

// cacheKey has the token, so that nobody gets what only another may read.
type cacheKey struct {
	url, token, commit, path string
	tree                     bool
}

// New contacts nothing.
func New() *Sources {
	return &Sources{
		gitHubs: githubapi.NewClients(),
		mirrors: newMirrors(mostMirrors, mirrorBytes),
		cache:   remote.NewCache[cacheKey, Files](4096).Weighing(cacheBytes, size),
	}
}

func size(files Files) (bytes int) {
	for _, content := range files {
		bytes += len(content)
	}
	return bytes
}

// Repository is one repository.
type Repository struct {
	sources    *Sources
	host       host
	url, token string
}

// OnGitHub opens a repository there. It contacts nothing.
func (s *Sources) OnGitHub(ctx context.Context, token string, address Address) (*Repository, error) {
	host, err := s.gitHubs.Repository(ctx, strings.TrimSpace(token), address.owner, address.name)
	if err != nil {
		return nil, err
	}
	return &Repository{sources: s, host: host, url: address.url, token: token}, nil
}

// OnGitLab opens a repository on an instance. It contacts nothing.
func (s *Sources) OnGitLab(api *gitlabapi.Instance, address Address) (*Repository, error) {
	project, ok := api.Project(address.url)
	if !ok {
		return nil, fault.Permanentf("%s is neither on GitHub nor on the GitLab instance, %s", address.url, api.URL)
	}
	return &Repository{sources: s, host: gitLabProject{api: api, path: project}, url: address.url}, nil
}

var fullCommit = regexp.MustCompile(`^[0-9a-f]{40}$`)

// IsCommit reports whether a ref is a whole commit id, and so cannot move.
func IsCommit(ref string) bool { return fullCommit.MatchString(ref) }

// Resolve asks for a ref's commit. It never answers from memory, which could move a deploy back.
func (r *Repository) Resolve(ctx context.Context, ref string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	commit, err := r.host.Resolve(ctx, ref)
	if err == nil && !IsCommit(commit) {
		err = remote.ErrNonsense
	}
	if err != nil {
		return "", fmt.Errorf("%s: the ref %s: %w", r.url, ref, err)
	}
	return commit, nil
}

// Contains reports whether a commit is in the history of head.
func (r *Repository) Contains(ctx context.Context, head, commit string) (bool, error) {
	if head == commit {
		return true, nil
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	base, err := r.host.MergeBase(ctx, head, commit)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, fmt.Errorf("%s: comparing %.12s with %.12s: %w", r.url, commit, head, err)
	}
	return base == commit, nil
}

// File returns a file's content.
func (r *Repository) File(ctx context.Context, commit, name string) ([]byte, error) {
	files, err := r.load(ctx, commit, name, false, func(ctx context.Context, name string) (Files, error) {
		content, err := r.host.File(ctx, commit, name)
		return Files{"": content}, err
	})
	return files[""], err
}

// Tree returns the files in and below a directory.
func (r *Repository) Tree(ctx context.Context, commit, directory string) (Files, error) {
	return r.load(ctx, commit, directory, true, func(ctx context.Context, directory string) (Files, error) {
		files, total := Files{}, 0
		err := r.host.Walk(ctx, commit, directory, func(name string, content []byte) error {
			total += len(content)
			if total > largestTree {
				return fmt.Errorf("the directory holds more than %d MiB", largestTree>>20)
			}
			if inner, below := strings.CutPrefix(name, directory+"/"); below || directory == "" {
				files[inner] = content
			}
			return nil
		})
		if err == nil && len(files) == 0 { // Git has no empty directories.
			err = fmt.Errorf("there is no such directory%.0w", fs.ErrNotExist)
		}
		return files, err
	})
}

func (r *Repository) load(ctx context.Context, commit, name string, tree bool, fetch func(context.Context, string) (Files, error)) (Files, error) {
	inside := strings.TrimPrefix(path.Clean("/"+name), "/")
	files, err := r.sources.cache.Get(ctx, cacheKey{r.url, r.token, commit, inside, tree}, func(ctx context.Context) (Files, time.Duration, error) {
		files, err := fetch(ctx, inside)
		return files, keep, err
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %s at %.12s: %w", r.url, name, commit, err)
	}
	return files, nil
}
