package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"qfleet/integrations"
	"qfleet/internal/core/observed"
	"qfleet/internal/kube"
)

// listing is what a cluster now has of the things that some steps once read.
// Its size goes by those reads, however much else the cluster has.
type listing struct {
	digests map[observed.Read]observed.Digest
	// Both are true only for what the cluster has answered in full.
	listed   map[observed.Source]bool
	unserved map[observed.Unserved]bool
	// trouble is the first error, with secrets hidden.
	trouble string
}

// list lists each resource that the candidates name, once for each token. It
// cannot fail: what it could not read confirms nothing.
func (w *Worker) list(ctx context.Context, candidates []candidate) *listing {
	l := &listing{digests: map[observed.Read]observed.Digest{}, listed: map[observed.Source]bool{}, unserved: map[observed.Unserved]bool{}}
	for _, candidate := range candidates {
		for _, read := range candidate.observed.Reads {
			l.digests[read] = 0
			l.listed[read.Source] = false
		}
		for _, kind := range candidate.observed.Unserved {
			l.unserved[kind] = false
		}
	}
	if len(l.listed)+len(l.unserved) == 0 {
		return l
	}
	ctx, cancel := context.WithTimeoutCause(ctx, w.cfg.StepTimeout, fmt.Errorf("the drift check took longer than %s", w.cfg.StepTimeout))
	defer cancel()
	// Each spec says how to reach its cluster.
	stored, err := w.cfg.Queue.Spec(ctx, candidates[0].target)
	if stored == nil || err != nil {
		l.trouble = cmp.Or(err, fmt.Errorf("%s has just left the bundle", candidates[0].target)).Error()
		return l
	}
	run := w.cfg.Env.NewRun(stored.Spec)
	var trouble error
	for source := range l.listed {
		err := l.add(ctx, run, source)
		l.listed[source] = err == nil
		trouble = cmp.Or(trouble, err)
	}
	for kind := range l.unserved {
		if err := resolve(ctx, run, kind); errors.Is(err, kube.ErrNotServed) {
			l.unserved[kind] = true
		} else {
			trouble = cmp.Or(trouble, err)
		}
	}
	if trouble != nil {
		l.trouble = redactor(run.Hide).message(trouble)
	}
	return l
}

func (l *listing) add(ctx context.Context, run *integrations.Run, source observed.Source) error {
	client, err := run.Client(ctx, source.Admin)
	if err != nil {
		return err
	}
	resource := kube.Resource{Group: source.Group, Version: source.Version, Plural: source.Plural}
	return client.EachMetadata(ctx, resource, func(object *metav1.ObjectMeta) {
		for _, name := range []string{"", object.Name} {
			read := observed.Read{Source: source, Namespace: object.Namespace, Name: name}
			if sum, wanted := l.digests[read]; wanted {
				l.digests[read] = sum + observed.Of(object.Name, string(object.UID), object.ResourceVersion)
			}
		}
	})
}

func resolve(ctx context.Context, run *integrations.Run, unserved observed.Unserved) error {
	kind, err := kube.ParseKind(unserved.Kind)
	if err != nil {
		return err
	}
	client, err := run.Client(ctx, unserved.Admin)
	if err == nil {
		_, err = client.Resolve(ctx, kind)
	}
	return err
}

// confirms reports whether a step would find just what it left.
func (l *listing) confirms(state *observed.State) bool {
	var sum observed.Digest
	for _, read := range state.Reads {
		if !l.listed[read.Source] {
			return false
		}
		sum += l.digests[read]
	}
	for _, kind := range state.Unserved {
		if !l.unserved[kind] {
			return false
		}
	}
	return sum == state.Digest
}
