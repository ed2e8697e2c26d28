package external

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"qfleet/integrations"
	"qfleet/internal/base/words"
	"qfleet/internal/compat/py"
	"qfleet/internal/core/permit"
	"qfleet/internal/kube"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/plan"
)

// preview compares the inputs, and may run the module without letting it write.
func (v *visit) preview(ctx context.Context, want *run) (plan.Preview, error) {
	var p plan.Preview
	if v.item.everRan() {
		p.Before = document(&v.item.Run)
	}
	if want.Action == actionApply {
		p.After = document(want)
	}
	hideSecrets(p.Before, p.After)
	if v.wait != nil {
		p.Effects = []string{"not yet: " + v.wait.Error()}
	}
	suffix := v.step.Option(optionDryRun)
	switch {
	case want.Action == actionApply && !v.differs(want) && !v.overrideMoved(want):
		p.Unchecked = "its input is that of the last Job"
	case want.Action == actionDestroy && v.item.Status.inProgress():
		p.Unchecked = "a Job is running"
	case suffix == "":
		p.Unchecked = "only --dry-run-job-suffix runs the module"
	default:
		var err error
		p.Log, err = v.dryRun(ctx, job{key: v.Key, name: v.Key.jobName(suffix), run: want, dryRun: true})
		return p, err
	}
	return p, nil
}

// dryRun is the one place where a preview writes, and it has been asked to.
func (v *visit) dryRun(ctx context.Context, j job) (log string, _ error) {
	old, err := v.workers.job(ctx, j.name)
	if err != nil {
		return "", err
	}
	live, err := v.workers.launch(permit.Grant(ctx, func() error { return nil }), j, old, v.now)
	if err != nil {
		return "", err
	}
	for uid, pause := live.UID(), 100*time.Millisecond; ; pause = min(2*pause, 10*time.Second) {
		select {
		case <-ctx.Done():
			return "", context.Cause(ctx)
		case <-time.After(pause):
		}
		if live, err = v.workers.job(ctx, j.name); err != nil {
			return "", err
		}
		if live.UID() != uid {
			return "", fmt.Errorf("the Job %s was deleted or replaced while it ran", j.name)
		}
		if ended, reason := kube.JobEnd(live); ended {
			if log, err = v.workers.JobLog(ctx, live, moduleContainer); err != nil {
				log = "no log: " + err.Error()
			}
			if reason != "" {
				return log, errors.New(v.workers.explain(ctx, live, reason))
			}
			return log, nil
		}
	}
}

// document is a run for people to read.
func document(r *run) manifest.Live {
	plain, _ := py.Plain(inputPart(r.Input))
	fields, ok := plain.(object)
	if !ok {
		fields = object{}
	}
	fields["module"] = r.Module.image()
	return fields
}

// hideSecrets hides the values that came from secrets, but not that they change. Either document may be nil.
func hideSecrets(before, after manifest.Live) {
	var paths [][]string
	for _, side := range []manifest.Live{before, after} {
		users, _ := side.Get("data", usersField).(object)
		for user := range users {
			paths = append(paths, []string{"data", usersField, user})
		}
	}
	paths = append(paths, []string{"data", brokersField}, []string{"data", accountField})
	var hide []func()
	for _, path := range paths {
		for i, side := range []manifest.Live{before, after} {
			mark := words.Hidden
			if i == 1 && before.Get(path...) != nil && !reflect.DeepEqual(before.Get(path...), after.Get(path...)) {
				mark += " (changed)"
			}
			if parent, _ := side.Get(path[:len(path)-1]...).(object); side.Get(path...) != nil {
				hide = append(hide, func() { parent[path[len(path)-1]] = mark })
			}
		}
	}
	for _, do := range hide {
		do()
	}
}

// showInput is for qfleet render.
func showInput(ctx context.Context, step *integrations.Step) ([]manifest.Live, error) {
	if step.Target == inventoryTarget {
		return nil, nil
	}
	fragment, err := onlyFragment(step)
	if err != nil {
		return nil, err
	}
	want, err := fragment.Data.apply(ctx, step, fragment.File)
	if want == nil {
		return nil, err
	}
	shown := document(want)
	hideSecrets(nil, shown)
	shown["kind"] = resourceKind
	shown["metadata"] = object{"name": step.Target.Name, "annotations": object{"resource_hash": want.Hash}}
	return []manifest.Live{shown}, nil
}
