package labels

import (
	"context"
	"maps"

	"qfleet/internal/kube"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/plan"
)

// preview tries to set those of the keys that are wanted, and to remove the
// others. It shows the labels alone: the key list is bookkeeping.
func (w *writer) preview(keys, owned []string) func(context.Context, plan.Outlook) (plan.Preview, error) {
	return func(ctx context.Context, _ plan.Outlook) (p plan.Preview, err error) {
		if len(keys) == 0 && w.keyList.store != nil {
			return p, nil // Only the record changes.
		}
		err = w.view.Change(ctx, w.ref(), func(live manifest.Live) error {
			if live == nil {
				return kube.AwaitNamespace(w.namespace)
			}
			before, _ := live.Get("metadata", "labels").(map[string]any)
			after, patch := map[string]any{}, map[string]any{}
			maps.Copy(after, before)
			for _, key := range keys {
				if value, wanted := w.labels[key]; wanted {
					after[key], patch[key] = value, value
				} else {
					delete(after, key)
					patch[key] = nil
				}
			}
			p = plan.Preview{Before: labelled(before), After: labelled(after)}
			if w.view.Assumed(w.namespace) {
				p.Unchecked = plan.NewNamespace
				return nil
			}
			return w.patch(ctx, live, patch, owned, kube.DryRun)
		})
		return p, err
	}
}

func labelled(labels map[string]any) manifest.Live {
	return manifest.Live{"metadata": map[string]any{"labels": labels}}
}
