package namespaces

import (
	"context"

	"qfleet/internal/kube"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/plan"
)

func previewCreate(ctx context.Context, view *kube.View, name string) (plan.Preview, error) {
	p := plan.Preview{After: bare(name)}
	if _, err := view.Resolve(ctx, kube.Project); err == nil {
		p.Unchecked = plan.OnProject
		return p, nil
	}
	return p, view.CreateNamespace(ctx, name, kube.DryRun)
}

func previewDelete(ctx context.Context, view *kube.View, live manifest.Live) (plan.Preview, error) {
	p := plan.Preview{Before: live, Effects: []string{"with everything in it"}}
	if live.Kind() == kube.Project.Name {
		p.Unchecked = plan.OnProject
		return p, nil
	}
	return p, view.DeleteNamespace(ctx, live, kube.DryRun)
}
