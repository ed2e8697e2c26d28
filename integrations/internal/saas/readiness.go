package saas

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"qfleet/internal/base/words"
	"qfleet/internal/core/fault"
	"qfleet/internal/kube/manifest"
)

// headStart is the time that a controller gets to notice a change, if its status does not say whether it has.
const headStart = 15 * time.Second

// checkReadiness checks every wanted object, whether or not this run has applied it.
func (n *rollout) checkReadiness(ctx context.Context) error {
	var lacking []string
	var errs []error
	for _, o := range n.objects {
		check, workload := workloads[o.Kind()]
		if !workload && !isJob(o.Object) {
			continue
		}
		live, _, err := n.live(ctx, o)
		lack := ""
		switch {
		case err != nil:
		case !workload:
			lack, err = n.checkJob(ctx, o, live)
		default:
			lack = check.of(live, n.step.Now().Sub(n.Updated))
		}
		what := o.Kind() + "/" + cmp.Or(live.Name(), o.Name())
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", what, err))
		} else if lack != "" {
			lacking = append(lacking, what+" ("+lack+")")
		}
	}
	switch {
	case len(errs) > 0 || len(lacking) == 0:
		return errors.Join(errs...)
	case n.step.Now().Sub(n.Since) > n.Timeout:
		return fault.Conflictf("not ready after %s: %s", n.Timeout, words.Some(lacking))
	}
	return fault.Progressingf("not ready: %s", words.Some(lacking))
}

type readiness struct {
	// observes says that the kind's controller always sets observedGeneration.
	observes bool
	// lacks is empty for an object that is ready.
	lacks func(manifest.Live) string
}

// of says what a workload lacks, or nothing if it is ready.
func (r readiness) of(live manifest.Live, sinceUpdate time.Duration) (lack string) {
	hasObserved := live.Get("status", "observedGeneration") != nil
	tracksGeneration := r.observes || hasObserved
	lags := live.Int("status", "observedGeneration") < live.Int("metadata", "generation")
	switch {
	case live == nil:
		return "it is gone"
	case live["status"] == nil:
		return "it has no status yet"
	case tracksGeneration && lags:
		return "its controller has not seen the change yet"
	case !hasObserved && sinceUpdate < headStart:
		return "its status may be from before the change"
	}
	return r.lacks(live)
}

var workloads = map[string]readiness{
	"Deployment": {true, lacksReplicas}, "DeploymentConfig": {true, lacksReplicas}, "StatefulSet": {true, lacksReplicas},
	"Subscription": {lacks: func(live manifest.Live) string {
		state := live.String("status", "state")
		if state != "AtLatestKnown" && strings.HasPrefix(live.APIVersion(), "operators.coreos.com/") {
			return "its state is " + cmp.Or(state, "not known")
		}
		return ""
	}},
	"ClowdApp": {lacks: func(live manifest.Live) string {
		managed := live.Int("status", "deployments", "managedDeployments")
		ready := live.Int("status", "deployments", "readyDeployments")
		if live.Get("status", "deployments") == nil || managed != ready {
			return fmt.Sprintf("%d of %d deployments are ready", ready, managed)
		}
		return ""
	}},
}

func lacksReplicas(live manifest.Live) string {
	want := live.Int("spec", "replicas")
	all := live.Int("status", "replicas")
	ready := live.Int("status", "readyReplicas")
	updated := live.Int("status", "updatedReplicas")
	rolledOut := all == want && ready == want && updated == want
	if want == 0 || rolledOut {
		return ""
	}
	return fmt.Sprintf("%d replicas wanted: %d exist, %d are updated, %d are ready", want, all, updated, ready)
}
