package mergerequest

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"qfleet/integrations/internal/shared/credentials"
	"qfleet/internal/clients/gitlabapi"
	"qfleet/internal/clients/remote"
	"qfleet/internal/compat/yamledit"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/permit"
	"qfleet/internal/core/spec"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/plan"
)

// submission is a request on its way to GitLab.
type submission struct {
	Request
	api           *gitlabapi.Instance
	project, main string
	// branch follows from the title, and GitLab lets a branch have one open
	// request. So not even two workers at once can open a second.
	branch string
	// open is our request, if it is open.
	open *gitlab.BasicMergeRequest
}

func proposeToGitLab(ctx context.Context, site credentials.Site, project string, r Request) (Proposal, error) {
	api, err := credentials.GitLab(ctx, site)
	if err != nil {
		return Proposal{}, err
	}
	if project == "" {
		path, onInstance := api.Project(r.RepoURL)
		if !onInstance {
			return Proposal{}, errNoProject
		}
		project = path
	}
	found, _, err := api.Projects.GetProject(project, nil, gitlab.WithContext(ctx))
	if err != nil {
		return Proposal{}, fmt.Errorf("the project %s: %w", project, gitlabapi.Describe(err))
	}
	s := &submission{Request: r, api: api, project: project, main: found.DefaultBranch, branch: r.Type + "-" + spec.Sum([]byte(r.Title))[:12]}
	file, err := s.edit(ctx)
	if err != nil || file.after == file.before {
		return Proposal{}, err
	}
	if address, err := s.findOpen(ctx, found.ID, file.after); address != "" || err != nil {
		return Proposal{Open: address}, err
	}
	action := &plan.Action{
		Summary: plan.Summary{Verb: plan.Create, Kind: Kind, Name: r.Title},
		Do:      s.submit,
		Preview: func(context.Context, plan.Outlook) (plan.Preview, error) {
			change := manifest.Live{"file": r.File, "diff": udiff.Unified(s.main, s.branch, file.before, file.after)}
			return plan.Preview{After: change, Unchecked: "GitLab has no dry run"}, nil
		},
	}
	if s.open != nil {
		action.Verb = plan.Update
	}
	return Proposal{Submit: action}, nil
}

type edited struct{ before, after, lastCommit string }

func (s *submission) read(ctx context.Context, ref string) (text, lastCommit string, _ error) {
	file, _, err := s.api.RepositoryFiles.GetFile(s.project, s.File, &gitlab.GetFileOptions{Ref: &ref}, gitlab.WithContext(ctx))
	if err != nil {
		return "", "", fmt.Errorf("reading %s on %s: %w", s.File, ref, gitlabapi.Describe(err))
	}
	content, err := base64.StdEncoding.DecodeString(file.Content)
	if err != nil || len(content) == 0 {
		return "", "", fmt.Errorf("reading %s on %s: %w", s.File, ref, remote.ErrNonsense)
	}
	return string(content), file.LastCommitID, nil
}

func (s *submission) edit(ctx context.Context) (file edited, err error) {
	if file.before, file.lastCommit, err = s.read(ctx, s.main); err != nil {
		return file, err
	}
	if file.after, err = s.Edit(file.before); err != nil {
		return file, fault.Permanentf("%s on %s: %w", s.File, s.main, err)
	}
	return file, nil
}

// findOpen returns the address of an open request that has the change: ours, or
// one of the same type that upstream left.
func (s *submission) findOpen(ctx context.Context, projectID int64, wanted string) (string, error) {
	options := &gitlab.ListProjectMergeRequestsOptions{State: new("opened"), TargetBranch: &s.main, ListOptions: gitlab.ListOptions{PerPage: 100}}
	requests, err := gitlab.ScanAndCollect(func(page gitlab.PaginationOptionFunc) ([]*gitlab.BasicMergeRequest, *gitlab.Response, error) {
		return s.api.MergeRequests.ListProjectMergeRequests(s.project, options, page, gitlab.WithContext(ctx))
	})
	if err != nil {
		return "", fmt.Errorf("listing merge requests: %w", gitlabapi.Describe(err))
	}
	for _, request := range requests {
		fromFork := request.SourceProjectID != 0 && request.SourceProjectID != projectID
		if fromFork {
			continue
		}
		ours := request.SourceBranch == s.branch
		if ours {
			s.open = request
		} else if !s.isUpstreams(request.SourceBranch) {
			continue
		}
		text, _, err := s.read(ctx, request.SourceBranch)
		if err != nil && ours {
			return "", err
		}
		if err == nil && yamledit.Same(text, wanted) {
			return request.WebURL, nil
		}
	}
	return "", nil
}

// isUpstreams reports whether a branch is named as upstream names those of the request's type.
func (s *submission) isUpstreams(branch string) bool {
	const randomLength = 6
	random, related := strings.CutPrefix(branch, s.Type+"-")
	return related && len(random) == randomLength
}

// submit starts the branch anew from the main one, so that it undoes no newer edit.
func (s *submission) submit(ctx context.Context) error {
	file, err := s.edit(ctx)
	if err != nil || file.after == file.before {
		return err
	}
	_, _, err = s.api.Commits.CreateCommit(s.project, &gitlab.CreateCommitOptions{
		Branch: &s.branch, StartBranch: &s.main, Force: new(true), CommitMessage: &s.CommitMessage,
		Actions: []*gitlab.CommitActionOptions{{Action: new(gitlab.FileUpdate), FilePath: &s.File, Content: &file.after, LastCommitID: &file.lastCommit}},
	}, gitlab.WithContext(ctx))
	if err != nil {
		return fmt.Errorf("committing to %s: %w", s.branch, gitlabapi.Describe(err))
	}
	if s.open != nil {
		permit.Remark(ctx, "%s", s.open.WebURL)
		return nil
	}
	options := &gitlab.CreateMergeRequestOptions{
		SourceBranch: &s.branch, TargetBranch: &s.main, Title: &s.Title, Description: &s.Description, RemoveSourceBranch: new(true),
	}
	if len(s.Labels) > 0 {
		options.Labels = new(gitlab.LabelOptions(s.Labels))
	}
	created, _, err := s.api.MergeRequests.CreateMergeRequest(s.project, options, gitlab.WithContext(ctx))
	switch {
	case gitlabapi.Status(err) == http.StatusConflict: // It has been opened meanwhile.
		return nil
	case err == nil:
		permit.Remark(ctx, "%s", created.WebURL)
	}
	return gitlabapi.Describe(err)
}
