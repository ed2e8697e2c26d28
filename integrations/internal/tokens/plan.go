package tokens

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"qfleet/integrations"
	"qfleet/internal/kube/apply"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/plan"
	"qfleet/internal/secrets"
)

func planTokens(ctx context.Context, step *integrations.Step) (plan.Plan, error) {
	p, err := step.Apply(ctx)
	set, _ := step.Rendered(ctx)
	if set == nil {
		return p, err
	}
	return p, errors.Join(err, requestTokens(ctx, step, set, &p), exportTokens(ctx, step, set, &p))
}

// requestTokens creates an empty token Secret, for the cluster to fill in, for
// each account of this namespace that is wanted and has none.
func requestTokens(ctx context.Context, step *integrations.Step, copies *apply.Set, p *plan.Plan) error {
	fragments, err := integrations.Pieces[fragment](step)
	if err != nil {
		return err
	}
	seen := map[string]bool{"": true}
	for _, f := range fragments {
		account := f.Data.Account
		if seen[account] {
			continue
		}
		seen[account] = true
		view, err := step.Kube(ctx, copies.Admin)
		if err != nil {
			return nil //nolint:nilerr // Applying the copies has reported it.
		}
		secret, err := tokenSecret(ctx, view, step.Target.Name, account)
		if err != nil {
			return err
		}
		if secret != nil {
			continue
		}
		// Under a stamp of its own, it is never pruned.
		secretName := fmt.Sprintf("%s-token-%05d", account, rand.N(100_000))
		set := &apply.Set{
			Stamp: manifest.Stamp{Integration: name + "-unmanaged", Version: version}, Namespace: step.Target.Name,
			Types: []apply.Type{{Kind: "Secret", Names: []string{secretName}, Named: true}},
		}
		if err := set.AddNew(map[string]any{
			"apiVersion": "v1", "kind": "Secret", "type": tokenType,
			"metadata": map[string]any{"name": secretName, "annotations": map[string]any{accountKey: account}},
		}, f.File); err != nil {
			return err
		}
		request, err := apply.Plan(ctx, view, set, func(context.Context, string, string, string, string) (string, error) { return "", nil })
		if err != nil {
			return err
		}
		for _, action := range request.Actions {
			action.Uncounted = true
			p.Actions = append(p.Actions, action)
		}
	}
	return nil
}

// exportTokens also writes each copy to Vault, where that differs.
func exportTokens(ctx context.Context, step *integrations.Step, copies *apply.Set, p *plan.Plan) error {
	root := step.Option("vault-output-path")
	if root == "" {
		return nil
	}
	for _, object := range copies.Objects {
		body, err := object.Stamped(copies.Stamp, time.Time{})
		if err != nil {
			return err
		}
		token, err := base64.StdEncoding.DecodeString(body.String("data", "token"))
		if err != nil {
			return err
		}
		if err := export(ctx, step, root+"/"+name, object.Name(), string(token), p); err != nil {
			return err
		}
	}
	return nil
}

func export(ctx context.Context, step *integrations.Step, root, secret, token string, p *plan.Plan) error {
	const shared, own = 0, 1
	paths := []string{shared: root + "/shared-resources/" + secret, own: root + "/" + step.Target.String() + "/" + secret}
	stored := make([]string, len(paths))
	for i, path := range paths {
		fields, err := step.Stores().Vault().Read(ctx, path, 0)
		if err != nil && !secrets.Absent(err) {
			return err
		}
		if value, _ := fields.Get("token"); fields.Len() == 1 {
			stored[i], _ = value.(string)
		}
	}
	// Two namespaces can give one name to different tokens. The shared path is
	// written first, so if ours is current and that one is not, it is the other's.
	if stored[own] == token && stored[shared] != token && stored[shared] != "" {
		p.Notef("%s holds another namespace's token of that name, and is left as it is", paths[shared])
		return nil
	}
	for i, path := range paths {
		if stored[i] != token {
			p.Actions = append(p.Actions, plan.Action{
				Summary: plan.Summary{Verb: plan.Update, Kind: "VaultSecret", Name: path},
				Do: func(ctx context.Context) error {
					return step.Stores().Write(ctx, path, map[string]string{"token": token})
				},
			})
		}
	}
	return nil
}
