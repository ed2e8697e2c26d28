package gitrepo

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"path"
	"strings"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"qfleet/internal/clients/gitlabapi"
	"qfleet/internal/clients/remote"
)

type gitLabProject struct {
	api  *gitlabapi.Instance
	path string
}

func describe(err error) error {
	if gitlabapi.Status(err) == http.StatusNotFound || errors.Is(err, gitlab.ErrNotFound) {
		return fmt.Errorf("GitLab answers %s%.0w", remote.Status(http.StatusNotFound), fs.ErrNotExist)
	}
	return gitlabapi.Describe(err)
}

func (p gitLabProject) Resolve(ctx context.Context, ref string) (string, error) {
	options := &gitlab.ListCommitsOptions{RefName: &ref, ListOptions: gitlab.ListOptions{PerPage: 1, Page: 1}}
	commits, _, err := p.api.Commits.ListCommits(p.path, options, gitlab.WithContext(ctx))
	if err != nil {
		return "", describe(err)
	}
	if len(commits) == 0 || commits[0] == nil {
		return "", fmt.Errorf("there is none%.0w", fs.ErrNotExist)
	}
	return commits[0].ID, nil
}

func (p gitLabProject) MergeBase(ctx context.Context, a, b string) (string, error) {
	commit, _, err := p.api.Repositories.MergeBase(p.path, &gitlab.MergeBaseOptions{Ref: &[]string{a, b}}, gitlab.WithContext(ctx))
	if err != nil {
		return "", describe(err)
	}
	if commit == nil {
		return "", remote.ErrNonsense
	}
	return commit.ID, nil
}

func (p gitLabProject) File(ctx context.Context, commit, name string) ([]byte, error) {
	content, _, err := p.api.RepositoryFiles.GetRawFile(p.path, name, &gitlab.GetRawFileOptions{Ref: &commit}, gitlab.WithContext(ctx))
	return content, describe(err)
}

func (p gitLabProject) Walk(ctx context.Context, commit, directory string, visit func(string, []byte) error) error {
	options := &gitlab.ArchiveOptions{Format: new("tar.gz"), SHA: &commit}
	if directory != "" {
		options.Path = &directory
	}
	packed, _, err := p.api.Repositories.Archive(p.path, options, gitlab.WithContext(ctx))
	if err != nil {
		return describe(err)
	}
	unpacked, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return remote.ErrNonsense
	}
	archive := tar.NewReader(unpacked)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			// Only gzip's own end shows that no file was cut off whole.
			_, err = remote.ReadAll(unpacked, largestTree)
			return err
		}
		if err != nil {
			return remote.ErrNonsense
		}
		_, name, _ := strings.Cut(header.Name, "/") // Below PROJECT-COMMIT.
		var content []byte
		switch header.Typeflag {
		case tar.TypeReg:
			content, err = remote.ReadAll(archive, largestTree)
		case tar.TypeSymlink:
			content, err = p.File(ctx, commit, path.Join(path.Dir(name), header.Linkname))
		default:
			continue
		}
		if err == nil {
			err = visit(name, content)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
}
