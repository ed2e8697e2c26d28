package clusterbots

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v4"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"qfleet/integrations"
	"qfleet/internal/core/budget"
	"qfleet/internal/core/fault"
	"qfleet/internal/kube"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/plan"
	"qfleet/internal/secrets"
)

type planner struct {
	plan.Plan
	step *integrations.Step
	view *kube.View
	file string
	// changed has the tokens that the file must come to name, or to drop.
	changed []token
	planned map[kube.Ref]bool
}

func planBots(ctx context.Context, step *integrations.Step) (plan.Plan, error) {
	fragments, err := integrations.Pieces[wanted](step)
	if err != nil {
		return plan.Plan{}, err
	}
	want := fragments[0].Data
	p := &planner{step: step, file: fragments[0].File, planned: map[kube.Ref]bool{}}
	if want.Problem != "" {
		return p.Plan, fault.Permanentf("%s", want.Problem)
	}
	// At rest upstream does nothing. We then only look for lost Secrets of our own making.
	atRest := !slices.ContainsFunc(want.Entries, entry.hasWork)
	var tokens []token
	for _, e := range want.Entries {
		if t := tokenOf(step, e); !atRest || t.inPlace() {
			tokens = append(tokens, t)
		}
	}
	if atRest && step.Cluster().Token == nil {
		p.Notef("no entry of automationTokens is active, so the other integrations have no token")
	}
	if len(tokens) == 0 {
		return p.Plan, nil
	}
	p.view, err = connect(ctx, step, want.Organisation)
	if err != nil && atRest {
		p.Notef("the token Secrets were not checked: %v", err)
		return p.Plan, nil
	}
	if err != nil {
		return p.Plan, err
	}

	var errs []error
	for _, t := range tokens {
		errs = append(errs, p.planToken(ctx, t, atRest))
	}
	// The file is changed only once all is ready, but a request that cannot be made delays no token.
	if err = errors.Join(errs...); err == nil {
		err = p.propose(ctx, want.Entries)
	}
	p.InOrder = true // The file must never name a token that Vault lacks.
	for i, action := range p.Actions {
		p.Actions[i].Do = func(ctx context.Context) error { return waitIfUnreachable(action.Do(ctx)) }
	}
	return p.Plan, waitIfUnreachable(err)
}

func (p *planner) planToken(ctx context.Context, t token, atRest bool) error {
	if err := t.check(p.file); err != nil {
		return err
	}
	secret, err := p.view.Get(ctx, t.ref())
	switch {
	case err != nil:
		return err
	case secret != nil && !t.owns(secret) && !t.listed():
		return fault.Permanentf("Secret %s/%s exists, and is not a token of the service account %s", t.namespace, t.secret, t.account)
	case secret != nil && !t.owns(secret):
		p.Notef("%s: Secret %s/%s is left alone, as it is not a token of the service account %s", t.field(), t.namespace, t.secret, t.account)
		return nil
	case t.deleted():
		return p.planRemoval(ctx, t, secret)
	case secret == nil || t.Secret == nil:
		// The objects come in order, so a Secret alone does not prove the binding.
		if err := p.planObjects(ctx, t); err != nil {
			return err
		}
	case secret.Annotation(vaultPathKey) == t.vaultPath:
		// The copy is done, but the file has yet to follow.
		if t.stale() != "" && secret.Annotation(replacesKey) == t.stale() {
			p.changed = append(p.changed, t)
		}
		return nil
	// With our label, it may be one that we made to replace a lost one.
	case atRest && secret.Label(accountLabel) == "":
		return nil
	}
	if t.Secret == nil || t.stale() != "" {
		p.changed = append(p.changed, t)
	}
	return p.planCopy(ctx, t, secret)
}

// planCopy puts the token in Vault, and then says so on its Secret.
func (p *planner) planCopy(ctx context.Context, t token, secret manifest.Live) error {
	stored := false
	if fields := p.fields(t, secret); fields != nil {
		var err error
		if stored, err = p.step.Stores().Holds(ctx, t.vaultPath, fields); err != nil {
			return err
		}
	}
	if !stored {
		p.Actions = append(p.Actions, plan.Action{
			Summary: plan.Summary{Verb: plan.Update, Kind: "VaultSecret", Name: t.vaultPath},
			Do: func(ctx context.Context) error {
				fields, err := p.awaitToken(ctx, t)
				if err != nil {
					return err
				}
				return p.step.Stores().Write(ctx, t.vaultPath, fields)
			},
		})
	}
	if t.listed() && secret.Annotation(vaultPathKey) != t.vaultPath {
		p.Actions = append(p.Actions, plan.Action{
			Summary: plan.Summary{Verb: plan.Update, Kind: "Secret", Name: t.secret, Detail: "in " + t.namespace + "; notes its path in Vault"},
			Do: func(ctx context.Context) error {
				return p.view.Change(ctx, t.ref(), func(live manifest.Live) error {
					if live == nil {
						return errors.New("it has just been deleted")
					}
					annotations := map[string]any{vaultPathKey: t.vaultPath}
					if t.stale() != "" {
						annotations[replacesKey] = t.stale()
					}
					note := map[string]any{"metadata": map[string]any{"annotations": annotations}}
					_, err := p.view.Patch(ctx, t.ref(), live, kube.Patch{Body: note}, kube.Real)
					return err
				})
			},
		})
	}
	return nil
}

// fields is what Vault is to hold, or nil if the cluster has not filled in the Secret.
func (p *planner) fields(t token, secret manifest.Live) map[string]string {
	value, err := base64.StdEncoding.DecodeString(secret.String("data", "token"))
	if err != nil || len(value) == 0 {
		return nil
	}
	p.step.Conceal(string(value))
	return map[string]string{
		"server":   p.step.Cluster().ServerURL,
		"token":    string(value),
		"username": t.namespace + "/" + t.account + " # not used by automation",
	}
}

// awaitToken gives the cluster a moment. Beyond that, the step waits.
func (p *planner) awaitToken(ctx context.Context, t token) (map[string]string, error) {
	pauses := backoff.NewExponentialBackOff(backoff.WithInitialInterval(50*time.Millisecond), backoff.WithMaxElapsedTime(3*time.Second))
	return backoff.RetryWithData(func() (map[string]string, error) {
		secret, err := p.view.Reread(ctx, t.ref())
		if fields := p.fields(t, secret); fields != nil || err != nil {
			return fields, backoff.Permanent(err)
		}
		return nil, fault.Waitf("the cluster has not put a token in Secret %s/%s yet", t.namespace, t.secret)
	}, backoff.WithContext(pauses, ctx))
}

func (p *planner) planRemoval(ctx context.Context, t token, secret manifest.Live) error {
	p.changed = append(p.changed, t)
	if secret != nil && !secret.Terminating() {
		remove := func(ctx context.Context, mode kube.Mode) error {
			return p.view.Delete(ctx, t.ref(), secret, metav1.DeletePropagationBackground, mode)
		}
		p.Actions = append(p.Actions, plan.Action{
			Summary: plan.Summary{Verb: plan.Delete, Kind: "Secret", Name: t.secret, Detail: "in " + t.namespace},
			Removes: true,
			Charge:  &budget.Charge{ID: secret.UID()},
			Do:      func(ctx context.Context) error { return remove(ctx, kube.Real) },
			Preview: func(ctx context.Context, _ plan.Outlook) (plan.Preview, error) {
				return plan.Preview{Before: secret}, remove(ctx, kube.DryRun)
			},
		})
	}
	// Anyone who may edit the file could otherwise have any secret deleted.
	if t.Secret != nil && !t.inPlace() {
		p.Notef("%s: the Vault secret %s stays, as it is not at this entry's own path, %s", t.field(), t.Secret.Path, t.vaultPath)
	}
	_, err := p.step.Stores().Vault().Read(ctx, t.vaultPath, 0)
	if secrets.Absent(err) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("%s: %w", t.field(), err)
	}
	p.Actions = append(p.Actions, plan.Action{
		Summary: plan.Summary{Verb: plan.Delete, Kind: "VaultSecret", Name: t.vaultPath},
		Removes: true,
		Charge:  &budget.Charge{ID: t.vaultPath},
		Do:      func(ctx context.Context) error { return p.step.Stores().Delete(ctx, t.vaultPath) },
	})
	return nil
}
