package external

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"qfleet/internal/core/fault"
	"qfleet/internal/kube"
	"qfleet/internal/kube/manifest"
)

// workers is the namespace in which the Jobs run. It is never read from a view's memory.
type workers struct {
	*kube.Client
	namespace string
}

func (w workers) ref(r kube.Resource, name string) kube.Ref {
	return kube.Ref{Resource: r, Namespace: w.namespace, Name: name}
}

func (w workers) job(ctx context.Context, name string) (manifest.Live, error) {
	return w.Get(ctx, w.ref(kube.Jobs, name))
}

func (w workers) secret(ctx context.Context, name string) (manifest.Live, error) {
	return w.Get(ctx, w.ref(kube.Secrets, name))
}

// remove does nothing for nil.
func (w workers) remove(ctx context.Context, r kube.Resource, live manifest.Live) error {
	if live == nil {
		return nil
	}
	return w.Delete(ctx, w.ref(r, live.Name()), live, metav1.DeletePropagationBackground, kube.Real)
}

// launch starts a Job in the place of old, which may be nil. The pod cannot start
// before it has its input, so a Job without one has done nothing.
func (w workers) launch(ctx context.Context, j job, old manifest.Live, now time.Time) (manifest.Live, error) {
	body, err := stamped(j.manifest(), now)
	if err != nil {
		return nil, err
	}
	if err := w.remove(ctx, kube.Jobs, old); err != nil {
		return nil, err
	}
	// The garbage collector may be slower than the new pod.
	stale, err := w.secret(ctx, j.name)
	if err == nil {
		err = w.remove(ctx, kube.Secrets, stale)
	}
	if err != nil {
		return nil, err
	}
	live, err := w.Create(ctx, w.ref(kube.Jobs, j.name), body, kube.Real)
	if err != nil {
		return nil, err
	}
	if body, err = stamped(j.inputManifest(live.UID()), now); err != nil {
		return nil, err
	}
	_, err = w.Create(ctx, w.ref(kube.Secrets, j.name), body, kube.Real)
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && !fault.Is(err, fault.Unreachable) { // A webhook may quote the input.
		err = fmt.Errorf("creating Secret/%s: the server answers %d %s", j.name, status.Status().Code, status.Status().Reason)
	}
	return live, err
}

// running counts the Jobs that have not ended, but for dry runs and the named one.
func (w workers) running(ctx context.Context, except string) (n int, _ error) {
	jobs, err := w.Select(ctx, kube.Jobs, w.namespace, metav1.ListOptions{FieldSelector: "status.successful=0"})
	for _, live := range jobs {
		ended, _ := kube.JobEnd(live)
		ours := live.Annotation(manifest.IntegrationKey) == stamp.Integration
		counts := !strings.HasPrefix(live.Name(), dryRunPrefix) && live.Name() != except
		if ours && counts && !ended {
			n++
		}
	}
	return n, err
}

// explain tells of a failed Job. It leaves out all that the module wrote, which may hold secrets.
func (w workers) explain(ctx context.Context, live manifest.Live, reason string) string {
	container := moduleContainer
	pods, _ := w.JobPods(ctx, live) // They only add detail.
	for _, found := range pods {
		var pod corev1.Pod
		manifest.Convert(found, &pod)
		for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			if end := c.State.Terminated; end != nil && end.ExitCode != 0 {
				container = c.Name
				reason = fmt.Sprintf("%s; container %s ended with %d (%s)", reason, c.Name, end.ExitCode, end.Reason)
				break
			}
		}
	}
	return fmt.Sprintf("Job/%[1]s failed: %[2]s. For an hour, its log is on the cluster %[3]s: kubectl logs -n %[4]s job/%[1]s -c %[5]s",
		live.Name(), reason, w.Cluster(), w.namespace, container)
}
