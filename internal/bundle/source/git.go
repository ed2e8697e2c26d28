package source

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"strings"

	"qfleet/internal/base/git"
	"qfleet/internal/bundle"
	"qfleet/internal/bundle/schema"
)

const gitPrefix = "git+"

// GitOptions are the settings of a Git source.
type GitOptions struct {
	// User and Token are for HTTPS. CA is a file of authorities to trust beside the system's.
	User, Token, CA string
	// SSHKey and KnownHosts are files. The default of KnownHosts is ~/.ssh/known_hosts.
	SSHKey, KnownHosts string
	// Cache is the directory that mirrors are kept in. The default is memory.
	Cache string
}

// repository is one directory of a Git repository, at any commit.
type repository struct {
	*git.Repository
	name string
	// resolve returns the commit that a revision is now. The Repository then has it.
	resolve func(ctx context.Context, revision string) (string, error)

	dir         string
	confs       *schema.Schema
	jsonSchemas []byte
}

// openGit takes URL#BRANCH:SUBDIR. A branch cannot have a colon in its name.
func (s *Source) openGit(location string, o Options) error {
	address, fragment, _ := strings.Cut(location, "#")
	repo, err := openRepository(address, o.Git)
	if err != nil {
		return err
	}
	branch, dir, _ := strings.Cut(fragment, ":")
	if repo.dir = path.Clean(strings.Trim(dir, "/")); !filepath.IsLocal(repo.dir) {
		return fmt.Errorf("%s: the directory %s is not in the repository", repo.name, dir)
	} else if repo.dir == "." {
		repo.dir = ""
	}
	if repo.confs, repo.jsonSchemas, err = o.readSchemas(); err != nil {
		return err
	}
	s.name = strings.TrimSuffix(repo.name+"#"+fragment, "#")
	s.fetch = repo.follow(branch)
	s.at = func(revision string) (*Source, error) {
		// It means what it would in a clone of the branch.
		name, steps := git.SplitRevision(revision)
		if name == git.Head {
			name = branch
		}
		return repo.at(strings.TrimPrefix(name, "origin/") + steps)
	}
	return nil
}

func openRepository(address string, o GitOptions) (*repository, error) {
	if prefix := scheme.FindString(address); strings.EqualFold(prefix, "file://") {
		written := address[len(prefix):]
		unescaped, _ := url.PathUnescape(written) // A lone % is itself.
		repo, err := git.Open(cmp.Or(unescaped, written))
		if err != nil {
			return nil, err
		}
		return localRepository(repo, gitPrefix+address), nil
	}
	client, err := git.NewHTTPClient(o.CA)
	if err != nil {
		return nil, fmt.Errorf("the CA of the Git server: %w", err)
	}
	remote, err := git.NewRemote(address, git.Access{HTTP: client, User: o.User, Token: o.Token, SSHKey: o.SSHKey, KnownHosts: o.KnownHosts})
	if err != nil {
		return nil, err
	}
	dir := ""
	if o.Cache != "" {
		dir = filepath.Join(o.Cache, fmt.Sprintf("%.8x", sha256.Sum256([]byte(remote.String()))))
	}
	mirror, err := git.NewMirror(dir)
	if err != nil {
		return nil, fmt.Errorf("the Git cache: %w", err)
	}
	fetch := func(ctx context.Context, revision string) (string, error) { return mirror.Fetch(ctx, remote, revision) }
	return &repository{Repository: mirror.Repository, name: gitPrefix + remote.String(), resolve: fetch}, nil
}

func localRepository(repo *git.Repository, name string) *repository {
	resolve := func(_ context.Context, revision string) (string, error) {
		commit, err := repo.Resolve(cmp.Or(revision, git.Head))
		if errors.Is(err, git.ErrUnknownRevision) {
			return "", fmt.Errorf("%s: %w (a shallow clone may lack it: fetch it first)", name, err)
		} else if err != nil {
			return "", fmt.Errorf("%s: %w", name, err)
		}
		return commit, nil
	}
	return &repository{Repository: repo, name: name, resolve: resolve}
}

func (r *repository) at(revision string) (*Source, error) {
	s := newSource(r.name + " at " + cmp.Or(revision, git.Head))
	s.fetch = r.follow(revision)
	return s, nil
}

// follow returns the fetch of a Source.
func (r *repository) follow(revision string) func(context.Context, *Snapshot) (*Snapshot, error) {
	commits := bundle.NewCommits(r.dir, r.confs)
	return func(ctx context.Context, last *Snapshot) (*Snapshot, error) {
		id, err := r.resolve(ctx, revision)
		if err != nil {
			return nil, err
		}
		if last != nil && last.Commit == id {
			return last, nil
		}
		return r.read(ctx, commits, id)
	}
}

func (r *repository) read(ctx context.Context, commits *bundle.Commits, id string) (*Snapshot, error) {
	name := fmt.Sprintf("%s: commit %.7s", r.name, id)
	commit, err := r.Commit(id)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	tree, err := r.Tree(id)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	b, err := commits.Read(ctx, name, tree)
	if err != nil {
		return nil, err
	}
	s := &Snapshot{Dir: r.dir, history: r.Repository, bundle: b, jsonSchemas: &r.jsonSchemas}
	s.setCommit(commit)
	return s, nil
}
