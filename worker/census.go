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

// census is what a cluster now holds of the things that some steps once read.
// Its size goes by those reads, however much else the cluster has.
type census struct {
	digests map[observed.Read]observed.Digest
	// Both are true only for what the cluster has answered in full.
	listed   map[observed.Source]bool
	unserved map[observed.Unserved]bool
	// trouble is the first error, with secrets hidden.
	trouble string
}

// takeCensus lists each resource that the claims name, once for each token. It
// cannot fail: what it could not read confirms nothing.
func (w *Worker) takeCensus(ctx context.Context, claims []claim) *census {
	c := &census{digests: map[observed.Read]observed.Digest{}, listed: map[observed.Source]bool{}, unserved: map[observed.Unserved]bool{}}
	for _, claim := range claims {
		for _, read := range claim.basis.Reads {
			c.digests[read], c.listed[read.Source] = 0, false
		}
		for _, kind := range claim.basis.Unserved {
			c.unserved[kind] = false
		}
	}
	if len(c.listed)+len(c.unserved) == 0 {
		return c
	}
	ctx, cancel := context.WithTimeoutCause(ctx, w.cfg.StepTimeout, fmt.Errorf("the survey took longer than %s", w.cfg.StepTimeout))
	defer cancel()
	// Each spec says how to reach its cluster.
	stored, err := w.cfg.Queue.Spec(ctx, claims[0].target)
	if stored == nil || err != nil {
		c.trouble = cmp.Or(err, fmt.Errorf("%s has just left the bundle", claims[0].target)).Error()
		return c
	}
	run := w.cfg.Env.NewRun(stored.Spec)
	var trouble error
	for source := range c.listed {
		err := c.list(ctx, run, source)
		c.listed[source], trouble = err == nil, cmp.Or(trouble, err)
	}
	for kind := range c.unserved {
		if err := resolve(ctx, run, kind); errors.Is(err, kube.ErrNotServed) {
			c.unserved[kind] = true
		} else {
			trouble = cmp.Or(trouble, err)
		}
	}
	if trouble != nil {
		c.trouble = shorten(run.Hide(trouble.Error()), longestText)
	}
	return c
}

func (c *census) list(ctx context.Context, run *integrations.Run, source observed.Source) error {
	client, err := run.Client(ctx, source.Admin)
	if err != nil {
		return err
	}
	resource := kube.Resource{Group: source.Group, Version: source.Version, Plural: source.Plural}
	return client.EachMetadata(ctx, resource, func(object *metav1.ObjectMeta) {
		for _, name := range []string{"", object.Name} {
			read := observed.Read{Source: source, Namespace: object.Namespace, Name: name}
			if sum, wanted := c.digests[read]; wanted {
				c.digests[read] = sum + observed.Of(object.Name, string(object.UID), object.ResourceVersion)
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
func (c *census) confirms(b *observed.State) bool {
	var sum observed.Digest
	for _, read := range b.Reads {
		if !c.listed[read.Source] {
			return false
		}
		sum += c.digests[read]
	}
	for _, kind := range b.Unserved {
		if !c.unserved[kind] {
			return false
		}
	}
	return sum == b.Digest
}
