// Package saas is openshift-saas-deploy, with its triggers and promotions.
//
// A deploy, which is one saas file in one environment, is a target of its own. Its
// step picks the commits, checks the gates and notes a release in its memo. Each of
// its namespaces has a step that rolls out that release, and notes its progress in
// turn. The deploy reads those, and publishes the result.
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

// onlyPiece is for steps that belong to one saas file.
func onlyPiece[T any](step *integrations.Step) (piece integrations.Piece[T], _ error) {
	pieces, err := integrations.Pieces[T](step)
	switch {
	case err != nil:
		return piece, err
	case len(pieces) > 1 && pieces[0].File == pieces[1].File:
		return piece, fault.Permanentf("%s: its targets have %s in two environments", pieces[0].File, step.Target)
	case len(pieces) > 1:
		return piece, fault.Permanentf("the saas files %s and %s have the same name", pieces[0].File, pieces[1].File)
	}
	return pieces[0], nil
}

// short is enough of a hash to tell things apart.
func short(values ...any) string {
	text, _ := json.Marshal(values) // They are strings, numbers and structs of those.
	return spec.Sum(text)[:16]
}
