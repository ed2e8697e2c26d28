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
	// Commit is what the deploy's targets on the branch get. It is empty if nothing is known.
	Commit string `json:"commit"`
	// Builds has, by Jenkins job, the last build that has been taken into account. A newer
	// success triggers a release. For a job without an entry, the first success seen does not.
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
		next[b.id()] = p
		if reason != "" {
			reasons = append(reasons, reason)
		}
	}
	return next, reasons, nil
}

// propose returns where a branch's triggers would take it, and why. It gives no reason for a first sighting.
func (o *outside) propose(ctx context.Context, b branch, old pin, since time.Time) (_ pin, reason string, _ error) {
	if len(b.Jobs) > 0 {
		return o.proposeByBuilds(ctx, b, old, since)
	}
	head, err := o.resolve(ctx, b.source)
	if err != nil {
		return pin{}, "", err
	}
	if old.Commit != "" && head != old.Commit {
		reason = fmt.Sprintf("%s of %s has moved to %.12s", b.Ref, b.URL, head)
	}
	return pin{Commit: head}, reason, nil
}

func (o *outside) proposeByBuilds(ctx context.Context, b branch, old pin, since time.Time) (p pin, reason string, _ error) {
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
		jobWasRecreated := builds[0].Number < seen.Number // Its numbers have started again.
		isNew := builds[i].Number > seen.Number || jobWasRecreated
		fired := known && isNew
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
	}
	if built == "" {
		return o.resolve(ctx, b.source)
	}
	// A slower job may finish an older commit, which must not move the deploy back.
	pinned, err = o.onBranch(ctx, b.source, pinned)
	if err != nil {
		return "", err
	}
	if pinned == "" {
		return built, nil
	}
	isOlder, err := o.contains(ctx, source{URL: b.URL, Ref: pinned}, built)
	if err != nil {
		return "", err
	}
	if isOlder {
		return pinned, nil
	}
	return built, nil
}

// onBranch returns the commit if the branch has it, and else "".
func (o *outside) onBranch(ctx context.Context, s source, commit string) (string, error) {
	if !gitrepo.IsCommit(commit) {
		return "", nil
	}
	_, err := o.resolve(ctx, source{URL: s.URL, Ref: commit})
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	has, err := o.contains(ctx, s, commit)
	if err != nil || !has {
		return "", err
	}
	return commit, nil
}

func (o *outside) missingImage(ctx context.Context, b branch, commit string) (string, error) {
	for _, i := range b.Images {
		tagged := i.Repository + ":" + commit[:i.HashLength]
		_, err := o.digest(ctx, tagged)
		if errors.Is(err, registry.ErrMissing) {
			return tagged, nil
		}
		if err != nil {
			return "", err
		}
	}
	return "", nil
}
