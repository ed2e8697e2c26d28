// Package saas is openshift-saas-deploy, with its triggers and promotions.
//
// A deploy, which is one saas file in one environment, is a target of its own. A release
// is one revision of it, and is committed in two phases through the steps' checkpoints:
//
//  1. The deploy's step picks the commits, checks the gates, and stores a release (deploy.go).
//  2. The step on each namespace applies that release, and stores its progress (rollout.go).
//  3. Once all namespaces are ready, the deploy lets them prune (follow.go).
//  4. Once all have pruned, or one has failed, the deploy publishes the outcome (follow.go).
package saas

import (
	"context"
	"encoding/json"
	"time"

	"qfleet/integrations"
	"qfleet/internal/bundle/compile"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
	"qfleet/internal/plan"
)

const (
	name = "openshift-saas-deploy"

	kind spec.Kind = "saas"
	// promotions is the instance of a deploy's step that raises merge requests.
	promotions = "promotions"

	optionPoll    = "poll-interval"
	optionPromote = "auto-promote"
	optionProject = "gitlab-project-id"
	optionLabels  = "promotion-labels"
	optionSlack   = "slack-api-url"

	defaultPoll    = time.Minute
	defaultTimeout = time.Hour
)

// Integration has steps on deploys, and on their namespaces.
var Integration = &integrations.Integration{
	Name: name,
	Options: []integrations.Option{
		{Name: optionPoll, Check: integrations.IsDuration}, {Name: optionPromote, Switch: true},
		{Name: optionProject}, {Name: optionLabels}, {Name: optionSlack},
	},
	Desired: []compile.Reader{compile.Combine(want, filesRoot)},
	Stamp:   name,
	Render:  renderNamespace,
	Plan: func(ctx context.Context, step *integrations.Step) (plan.Plan, error) {
		switch {
		case step.Target.Kind != kind:
			return planRollout(ctx, step)
		case step.Instance() == promotions:
			return planPromotions(ctx, step)
		}
		return planDeploy(ctx, step)
	},
}

// onlyFragment is for steps that belong to one saas file.
func onlyFragment[T any](step *integrations.Step) (none integrations.Piece[T], _ error) {
	fragments, err := integrations.Pieces[T](step)
	if err != nil {
		return none, err
	}
	if len(fragments) == 1 {
		return fragments[0], nil
	}
	first, second := fragments[0].File, fragments[1].File
	if first == second {
		return none, fault.Permanentf("%s: its targets have %s in two environments", first, step.Target)
	}
	return none, fault.Permanentf("the saas files %s and %s have the same name", first, second)
}

// short is enough of a hash to tell things apart. It hashes JSON, and its results are
// stored: see the warning in fragments.go.
func short(values ...any) string {
	text, _ := json.Marshal(values) // They are strings, numbers and structs of those.
	return spec.Sum(text)[:16]
}
