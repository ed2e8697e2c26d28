package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"sync/atomic"

	"qfleet/internal/base/git"
	"qfleet/internal/clients/remote"
	"qfleet/internal/core/fault"
)

// Login is for one host. The zero value is nobody.
type Login struct{ User, Token string }

// OverGit opens a repository on any host, by Git's own protocol over HTTPS. It contacts nothing.
func (s *Sources) OverGit(login Login, address Address) (*Repository, error) {
	switch {
	case address.parsed.User != nil && remote.IsHTTP(address.url):
		return nil, fault.Permanentf("the URL of a repository on %s has a login in it; %s", address.Host(), loginAdvice(address))
	case !remote.IsHTTP(address.url):
		return nil, fault.Permanentf("%s: a repository is read by https://", address.parsed.Redacted())
	}
	host := gitHost{mirrors: s.mirrors, address: address, login: login}
	if _, err := host.connect(nil); err != nil {
		return nil, fault.Permanentf("%s: %w", address.url, err)
	}
	return &Repository{sources: s, host: host, url: address.url, token: login.User + ":" + login.Token}, nil
}

func loginAdvice(address Address) string {
	return fmt.Sprintf("its token goes into the table [git.%q] of config.toml", address.Host())
}

// gitHost reads from a mirror, which it brings up to date as needed.
type gitHost struct {
	mirrors *mirrors
	address Address
	login   Login
}

// connect contacts nothing. Downloads are added to downloaded, unless that is nil.
func (h gitHost) connect(downloaded *atomic.Int64) (*git.Remote, error) {
	client := &http.Client{Transport: gitTransport{origin: h.address.parsed, downloaded: downloaded}}
	return git.NewRemote(h.address.url, git.Access{HTTP: client, User: h.login.User, Token: h.login.Token})
}

// mirrorWith returns a mirror that has the revisions.
func (h gitHost) mirrorWith(ctx context.Context, revisions ...string) (*git.Mirror, error) {
	// A fetch waits for the repository's other fetches, and no slot may wait with it.
	ctx, done := remote.Yield(remote.Reading(ctx))
	defer done()
	m, err := h.mirrors.get(mirrorKey{h.address.url, h.login})
	if err != nil {
		return nil, err
	}
	defer h.mirrors.shed()
	server, err := h.connect(&m.downloaded)
	if err != nil {
		return nil, err
	}
	for _, revision := range revisions {
		if _, err := m.Fetch(ctx, server, revision); err != nil {
			return nil, h.describe(server, err)
		}
	}
	return m.Mirror, nil
}

// describe keeps nil. It leaves out the URL, which Repository adds.
func (h gitHost) describe(server *git.Remote, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, git.ErrUnknownRevision):
		return fmt.Errorf("there is none%.0w", fs.ErrNotExist)
	case errors.Is(err, context.DeadlineExceeded):
		return remote.ErrTimeout
	}
	text := strings.TrimPrefix(err.Error(), server.String()+": ")
	if h.login.Token == "" && (errors.Is(err, git.ErrUnauthorized) || errors.Is(err, git.ErrNoRepository)) {
		text += ": none was sent, and " + loginAdvice(h.address)
	}
	// Not wrapped: a missing temporary directory must not pass for a missing commit.
	return errors.New(text)
}

func (h gitHost) Resolve(ctx context.Context, ref string) (string, error) {
	if !IsCommit(ref) {
		server, err := h.connect(nil)
		if err != nil {
			return "", err
		}
		commit, err := server.Resolve(ctx, ref)
		if !errors.Is(err, git.ErrUnknownRevision) {
			return commit, h.describe(server, err)
		}
	}
	// The list of refs cannot say whether there is such a commit.
	mirror, err := h.mirrorWith(ctx, ref)
	if err != nil {
		return "", err
	}
	return mirror.Resolve(ref)
}

func (h gitHost) MergeBase(ctx context.Context, a, b string) (string, error) {
	mirror, err := h.mirrorWith(ctx, a, b)
	if err != nil {
		return "", err
	}
	return mirror.MergeBase(ctx, a, b)
}

func (h gitHost) tree(ctx context.Context, commit string) (*git.Tree, error) {
	mirror, err := h.mirrorWith(ctx, commit)
	if err != nil {
		return nil, err
	}
	return mirror.Tree(commit)
}

func (h gitHost) File(ctx context.Context, commit, name string) ([]byte, error) {
	tree, err := h.tree(ctx, commit)
	if err != nil {
		return nil, err
	}
	return tree.ReadFile(name, largestTree)
}

func (h gitHost) Walk(ctx context.Context, commit, directory string, visit func(string, []byte) error) error {
	tree, err := h.tree(ctx, commit)
	if err != nil {
		return err
	}
	top, err := tree.Stat(directory)
	if err != nil {
		return err
	}
	files, err := tree.Walk(ctx, top)
	if err != nil {
		return err
	}
	for _, f := range files {
		if f.Kind == git.Submodule { // As in an archive.
			continue
		}
		content, err := tree.ReadFile(f.Path, largestTree)
		if err != nil {
			return err
		}
		// The directory may be a link, and its files have the paths at the link's end.
		if err := visit(path.Join(directory, strings.TrimPrefix(f.Path, top.Path+"/")), content); err != nil {
			return err
		}
	}
	return nil
}
