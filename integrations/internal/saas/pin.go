package saas

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"qfleet/integrations"
	"qfleet/internal/clients/gitrepo"
	"qfleet/internal/clients/jenkins"
	"qfleet/internal/clients/registry"
	"qfleet/internal/core/fault"
)

// pin is where a branch stands for a deploy.
type pin struct {
	Commit string `json:"commit"`
	// Builds has, by Jenkins job, the last build that has been taken into account.
	Builds map[string]jenkins.Build `json:"builds,omitempty"`
}

// pins has them by source.
type pins map[string]pin

func (p pins) commit(s source) string {
	if gitrepo.IsCommit(s.Ref) {
		return s.Ref
	}
	return p[s.id()].Commit
}

// advance returns where the branches stand now, and what has moved them since last.
// Jenkins must have been asked after since.
func (o *outside) advance(ctx context.Context, branches []branch, last pins, since time.Time) (next pins, reasons []string, _ error) {
	next = pins{}
	for _, b := range branches {
		old := last[b.id()]
		p, reason, err := o.propose(ctx, b, old, since)
		if err != nil {
			return nil, nil, err
		}
		if p.Commit != old.Commit {
			missing, err := o.missingImage(ctx, b, p.Commit)
			switch {
			case err != nil:
				return nil, nil, err
			case missing != "" && old.Commit == "":
				return nil, nil, fault.Waitf("the image %s has not been pushed yet", missing)
			case missing != "":
				p, reason = old, ""
			}
		}
		if next[b.id()] = p; reason != "" {
			reasons = append(reasons, reason)
		}
	}
	return next, reasons, nil
}

// propose gives no reason for a first sighting.
func (o *outside) propose(ctx context.Context, b branch, old pin, since time.Time) (p pin, reason string, err error) {
	if len(b.Jobs) == 0 {
		if p.Commit, err = o.resolve(ctx, b.source); err == nil && old.Commit != "" && p.Commit != old.Commit {
			reason = fmt.Sprintf("%s of %s has moved to %.12s", b.Ref, b.URL, p.Commit)
		}
		return p, reason, err
	}
	p = pin{Commit: old.Commit, Builds: map[string]jenkins.Build{}}
	for _, j := range b.Jobs {
		builds, err := o.builds(ctx, j, since)
		if err != nil {
			return p, "", fmt.Errorf("the Jenkins instance %s: %w", j.Instance, err)
		}
		seen, known := old.Builds[j.id()]
		p.Builds[j.id()] = seen
		i := slices.IndexFunc(builds, jenkins.Build.Succeeded)
		if i < 0 {
			continue
		}
		// The numbers start again when a job is made anew.
		fired := known && (builds[i].Number > seen.Number || builds[0].Number < seen.Number)
		if fired || !known {
			p.Builds[j.id()] = builds[i]
		}
		if fired {
			reason = fmt.Sprintf("build %d of the Jenkins job %s has succeeded", builds[i].Number, j.id())
		}
		if fired || p.Commit == "" {
			if p.Commit, err = o.afterBuild(ctx, b, p.Commit, builds[i]); err != nil {
				return p, "", err
			}
		}
	}
	if p.Commit == "" {
		return p, "", fault.Waitf("the Jenkins job %s has no successful build yet", b.Jobs[0].id())
	}
	return p, reason, nil
}

func (o *outside) builds(ctx context.Context, j job, since time.Time) ([]jenkins.Build, error) {
	token, err := o.step.SecretField(ctx, j.Token)
	if err != nil {
		return nil, err
	}
	return integrations.Shared(o.step, jenkins.New).Builds(ctx, token, j.Name, since)
}

// afterBuild is where a build takes a branch that is pinned at a commit, or at "". That
// is the head if the job builds another repository or branch.
func (o *outside) afterBuild(ctx context.Context, b branch, pinned string, build jenkins.Build) (string, error) {
	built, err := o.onBranch(ctx, b.source, build.Commit)
	if err != nil {
		return "", err
	} else if built == "" {
		return o.resolve(ctx, b.source)
	}
	// A slower job may finish an older commit, which must not move the deploy back.
	if pinned, err = o.onBranch(ctx, b.source, pinned); pinned == "" {
		return built, err
	}
	if behind, err := o.contains(ctx, source{URL: b.URL, Ref: pinned}, built); behind || err != nil {
		return pinned, err
	}
	return built, nil
}

// onBranch returns the commit if the branch has it, and else "".
func (o *outside) onBranch(ctx context.Context, s source, commit string) (string, error) {
	if !gitrepo.IsCommit(commit) {
		return "", nil
	}
	if _, err := o.resolve(ctx, source{URL: s.URL, Ref: commit}); errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	if has, err := o.contains(ctx, s, commit); !has {
		return "", err
	}
	return commit, nil
}

func (o *outside) missingImage(ctx context.Context, b branch, commit string) (string, error) {
	for _, i := range b.Images {
		tagged := i.Repository + ":" + commit[:i.HashLength]
		if _, err := o.digest(ctx, tagged); errors.Is(err, registry.ErrMissing) {
			return tagged, nil
		} else if err != nil {
			return "", err
		}
	}
	return "", nil
}
