package saas

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"qfleet/internal/core/fault"
	"qfleet/internal/kube"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/plan"
)

const invocation = "ClowdJobInvocation"

// isJob reports whether an object runs once.
func isJob(o *manifest.Object) bool {
	if o.Kind() == invocation {
		return true
	}
	return o.Kind() == "Job" && o.Group() == kube.Jobs.Group
}

// jobEnd is kube.JobEnd for both kinds. It also names the Jobs that have logs.
func jobEnd(live manifest.Live) (ended bool, failure string, jobs []string) {
	if live.Kind() != invocation {
		ended, failure = kube.JobEnd(live)
		return ended, failure, []string{live.Name()}
	}
	results, _ := live.Get("status", "jobMap").(map[string]any)
	jobs = slices.Sorted(maps.Keys(results))
	if i := slices.IndexFunc(jobs, func(job string) bool { return results[job] == "Failed" }); i >= 0 {
		failure = "its Job " + jobs[i] + " failed"
	}
	return live.Get("status", "completed") == true, failure, jobs
}

// checkJob says what a Job lacks, or how it has failed.
func (n *rollout) checkJob(ctx context.Context, o wanted, live manifest.Live) (lack string, _ error) {
	run := n.Jobs[o.id]
	ended, failure, jobs := jobEnd(live)
	switch {
	case run.Ended:
	case live == nil:
		run = jobRun{Ended: true, Failure: "it was deleted before its result was seen"}
	case !ended:
		lack = "it is running"
	default:
		logs, err := n.keepLogs(ctx, jobs)
		if err != nil && failure == "" {
			return "", fmt.Errorf("publishJobLogs: %w", err)
		}
		run = jobRun{Ended: true, Failure: n.step.Hide(failure), Logs: logs}
	}
	n.Jobs[o.id] = run
	if run.Failure == "" {
		return lack, nil
	}
	where := ""
	if len(run.Logs) > 0 {
		where = "; its log is " + strings.Join(run.Logs, " and ")
	}
	return "", fault.Permanentf("it failed: %s%s. A replay or a new deploy runs it again", run.Failure, where)
}

// keepLogs copies the logs of Jobs to the state's bucket. They never pass through the queue.
func (n *rollout) keepLogs(ctx context.Context, jobs []string) (addresses []string, _ error) {
	if !n.JobLogs || !n.out.hasState() {
		return nil, nil
	}
	store, err := n.out.store(ctx, name)
	if err != nil {
		return nil, err
	}
	for _, job := range jobs {
		live, err := n.view.Get(ctx, kube.Ref{Resource: kube.Jobs, Namespace: n.set.Namespace, Name: job})
		if err != nil {
			return addresses, err
		}
		text, err := n.readLog(ctx, live)
		if errors.Is(err, kube.ErrNoPod) {
			continue // It ran long ago, or was never scheduled.
		}
		if err != nil {
			return addresses, err
		}
		key := path.Join("job_logs", n.Name, n.step.Target.String(), n.step.Hide(job)+"-"+live.UID()+".log")
		address, err := store.Keep(ctx, key, n.step.Hide(text))
		if err != nil {
			return addresses, err
		}
		addresses = append(addresses, address)
	}
	return addresses, nil
}

// readLog passes over a container that never started, if another did.
func (n *rollout) readLog(ctx context.Context, job manifest.Live) (string, error) {
	var text strings.Builder
	var pod corev1.PodSpec
	err := kube.ErrNoPod
	manifest.Convert(job.Get("spec", "template", "spec"), &pod)
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		var log string
		if log, err = n.view.JobLog(ctx, job, container.Name); err == nil {
			fmt.Fprintf(&text, "==> %s <==\n%s\n", container.Name, log)
		} else if !apierrors.IsBadRequest(err) {
			return "", err
		}
	}
	if text.Len() == 0 {
		return "", err
	}
	return text.String(), nil
}

func (n *rollout) logNotes() (notes []string) {
	if n.JobLogs && !n.out.hasState() {
		return []string{"publishJobLogs has no effect, as the site has no S3 state"}
	}
	for _, run := range n.Jobs {
		for _, address := range run.Logs {
			notes = append(notes, "a Job's log is at "+address)
		}
	}
	slices.Sort(notes)
	return notes
}

// mustRerun reports whether a Job that is left from an earlier release is to run again.
func (n *rollout) mustRerun(live manifest.Live) bool {
	ended, failure, _ := jobEnd(live)
	if !ended || !n.set.Stamp.Owns(live) {
		return false
	}
	return failure != "" || n.Rules.RerunJobs
}

// clearJobs deletes the Jobs that this release runs again: those that failed, and with
// compare: false all. It reports whether the run ends with that. If there is a Job
// to start it must, so that none is created before the checkpoint says that there is
// nothing more to delete.
func (n *rollout) clearJobs(ctx context.Context, p *plan.Plan) (ends bool, _ error) {
	var deletions []plan.Action
	for _, o := range n.objects {
		if _, started := n.Jobs[o.id]; started || !isJob(o.Object) {
			continue
		}
		live, ref, err := n.live(ctx, o)
		if err != nil && !errors.Is(err, kube.ErrNotServed) {
			*p = plan.Plan{}
			return true, err
		}
		ends = true
		if n.mustRerun(live) {
			deletions = append(deletions, plan.Action{
				Summary: plan.Summary{Verb: "rerun", Kind: o.Kind(), Name: o.Name()},
				Do: func(ctx context.Context) error {
					return n.view.Delete(ctx, ref, live, metav1.DeletePropagationBackground, kube.Real)
				},
			})
		}
	}
	if n.step.Previewing() || !ends {
		n.Cleared = true
		p.Actions = append(deletions, p.Actions...)
		return false, nil
	}
	*p = plan.Plan{Actions: deletions, Then: func(context.Context) error {
		n.Cleared = true
		n.save()
		return fault.Progressingf("its Jobs are about to run")
	}, Again: n.step.Now()}
	// The step enqueues itself, because up --once runs no timers.
	p.Followers = []plan.Wake{{Target: n.step.Target, Integration: name, Step: name + "/" + n.Name}}
	return true, nil
}
