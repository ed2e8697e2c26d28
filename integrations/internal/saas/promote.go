package saas

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"qfleet/integrations"
	"qfleet/integrations/internal/shared/mergerequest"
	"qfleet/internal/bundle/queries"
	"qfleet/internal/clients/gitrepo"
	"qfleet/internal/core/fault"
	"qfleet/internal/plan"
)

const (
	requestType = "auto_promote"
	// This is what gitlab-housekeeping merges upstream's promotions by.
	defaultLabels = "bot/approved: progressive-delivery"
)

// promoter is the fragment of the step that moves a deploy's refs.
type promoter struct {
	policy
	RepoURL       string                 `json:"repoUrl"`
	Channels      map[string][]publisher `json:"channels"`
	Subscriptions []subscription         `json:"subscriptions"`
	// UnreadableFile is as in deploy. While it is set, nothing is promoted.
	UnreadableFile string `json:"unsure,omitempty"`
}

// subscription is a target with auto, and where it is written.
type subscription struct {
	gated
	address
}

func (p *promoter) add(e *entry, g gated) {
	a := address{
		File:     cmp.Or(e.declared.Path, e.file.Path),
		Own:      e.declared.Path != "",
		Template: e.template.Name,
		Name:     queries.Value(e.declared.Name),
	}
	if e.declared.Selector == nil {
		a.NamespaceFile = e.namespace.Path
	}
	// All the namespaces of a selector have the one ref.
	same := func(s subscription) bool { return s.address == a && reflect.DeepEqual(s.Promotion, g.Promotion) }
	if !slices.ContainsFunc(p.Subscriptions, same) {
		g.Config, g.Inherited = "", ""
		p.Subscriptions = append(p.Subscriptions, subscription{gated: g, address: a})
	}
}

// promoted is what a subscription is to become.
type promoted struct {
	subscription
	commit string
	// parents has, by channel, the result whose hash goes into promotion_data.
	parents map[string]result
}

func planPromotions(ctx context.Context, step *integrations.Step) (p plan.Plan, _ error) {
	fragment, err := onlyFragment[promoter](step)
	if err != nil {
		return p, err
	}
	wanted := fragment.Data
	if wanted.UnreadableFile != "" {
		p.Notef("nothing is promoted until %s can be read", wanted.UnreadableFile)
		return p, nil
	}
	out := newOutside(step, wanted.policy)
	interval := step.Duration(optionPoll, defaultPoll)
	byFile := map[string][]promoted{}
	var errs []error
	for _, s := range wanted.Subscriptions {
		next, err := out.promote(ctx, s, wanted.Channels)
		switch {
		case fault.Is(err, fault.Waiting):
			p.Notef("%s is not promoted yet: %v", s.Namespace, err)
			// A publisher enqueues this step when it succeeds. Nothing does when time has passed.
			if interval > 0 && !errors.Is(err, errUnpublished) {
				p.Again = step.Now().Add(interval)
			}
		case err != nil:
			errs = append(errs, fmt.Errorf("%s: %w", s.File, err))
		case next != nil:
			byFile[s.File] = append(byFile[s.File], *next)
		}
	}
	for _, file := range slices.Sorted(maps.Keys(byFile)) {
		proposal, err := mergerequest.Propose(ctx, step, step.Option(optionProject), request(step, wanted.RepoURL, file, byFile[file]))
		errs = append(errs, err)
		switch {
		case proposal.Open != "":
			p.Notef("%s is yet to be merged", proposal.Open)
		case proposal.Submit != nil:
			p.Actions = append(p.Actions, *proposal.Submit)
		}
	}
	return p, errors.Join(errs...)
}

func request(step *integrations.Step, repoURL, file string, changes []promoted) mergerequest.Request {
	title := fmt.Sprintf("[%s] %s in %s", requestType, step.Target.Name, file)
	labels := strings.FieldsFunc(cmp.Or(step.Option(optionLabels), defaultLabels), func(r rune) bool { return r == ',' })
	return mergerequest.Request{
		Type: requestType, Title: title, CommitMessage: title, Labels: labels, RepoURL: repoURL, File: "data" + file,
		Description: "Every publisher of these targets' channels has deployed this commit. qfleet updates this merge request when they deploy a newer one.",
		Edit: func(text string) (_ string, err error) {
			for _, change := range changes {
				if text, err = change.edit(text); err != nil {
					return "", err
				}
			}
			return text, nil
		},
	}
}

var errUnpublished = errors.New("has published no success")

// promote returns nil for a subscription that is up to date, and a wait for one that may not move yet.
func (o *outside) promote(ctx context.Context, s subscription, channels map[string][]publisher) (*promoted, error) {
	if !gitrepo.IsCommit(s.Ref) {
		return nil, fault.Permanentf("a target with auto must have a commit as its ref, and not %s", s.Ref)
	}
	next := &promoted{subscription: s, parents: map[string]result{}}
	var soaked time.Duration
	for _, channel := range s.Promotion.Subscribe {
		if len(channels[channel]) == 0 {
			return nil, nil // The deploy's own step says so.
		}
		for i, p := range channels[channel] {
			commit, r, err := o.lastSuccess(ctx, channel, p)
			if err != nil {
				return nil, err
			}
			if next.commit != "" && commit != next.commit {
				return nil, fault.Waitf("%s %w of %.12s, which another publisher has", p.Deploy, errUnpublished, next.commit)
			}
			next.commit = commit
			soaked += r.soaked(o.step.Now())
			if i == 0 && s.Promotion.FollowsHash {
				next.parents[channel] = r
			}
		}
	}
	open, err := inSchedule(s.Promotion.Schedule, o.step.Now())
	switch {
	case err != nil:
		return nil, err
	case !next.changesFile():
		return nil, nil
	case slices.Contains(s.Blocked, next.commit):
		return nil, fault.Waitf("%.12s is in blockedVersions", next.commit)
	case soaked < s.Promotion.soakTime():
		return nil, fault.Waitf("%.12s is soaking", next.commit)
	case !open:
		return nil, fault.Waitf("it is outside its schedule, %s", s.Promotion.Schedule)
	}
	return next, o.checkSLOs(ctx, s.gated, next.commit)
}

// changesFile reports whether the ref, or a hash in promotion_data, differs from the bundle's.
func (p promoted) changesFile() bool {
	for channel, parent := range p.parents {
		if hash, _ := p.Promotion.parentHash(channel); hash != parent.ConfigHash {
			return true
		}
	}
	return p.commit != p.Ref
}

// lastSuccess returns the commit that a publisher has deployed, and its result. It waits unless that is a success.
func (o *outside) lastSuccess(ctx context.Context, channel string, p publisher) (commit string, _ result, _ error) {
	commit, err := o.deployedBy(ctx, p)
	if err != nil {
		return "", result{}, err
	}
	r, _, err := o.result(ctx, channel, p.UID, commit)
	if err != nil {
		return "", r, err
	}
	if !r.Success || r.File == "" || r.ConfigHash == "" {
		return "", r, fault.Waitf("%s %w of %.12s for %s", p.Deploy, errUnpublished, commit, p.Namespace)
	}
	return commit, r, nil
}

// deployedBy is the commit of a publisher's release, or its branch's head if this fleet does not know of one.
func (o *outside) deployedBy(ctx context.Context, p publisher) (string, error) {
	deploy, _, err := integrations.CheckpointOf[checkpoint](ctx, o.step, p.Deploy, name)
	if err != nil {
		return "", err
	}
	if commit := queries.Value(deploy.Release).Pins.commit(p.source); commit != "" {
		return commit, nil
	}
	theirs := *o
	theirs.CodeToken = p.CodeToken
	return theirs.resolve(ctx, p.source)
}

// inSchedule goes by UTC, and wants both the day of the month and of the week to fit, as upstream does.
func inSchedule(schedule string, now time.Time) (bool, error) {
	parsed, err := cron.ParseStandard(cmp.Or(schedule, "* * * * *"))
	fields, ok := parsed.(*cron.SpecSchedule)
	if err != nil || !ok {
		return false, fault.Permanentf("schedule: %q is not a cron expression of five fields, with Sunday as 0", schedule)
	}
	now = now.UTC()
	has := func(bits uint64, n int) bool { return bits>>n&1 == 1 }
	timeFits := has(fields.Minute, now.Minute()) && has(fields.Hour, now.Hour())
	dayFits := has(fields.Dom, now.Day()) && has(fields.Month, int(now.Month())) && has(fields.Dow, int(now.Weekday()))
	return timeFits && dayFits, nil
}
