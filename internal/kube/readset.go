package kube

import (
	"context"
	"errors"
	"slices"

	"qfleet/internal/core/observed"
	"qfleet/internal/kube/manifest"
)

// readSet is what a view has been asked, from memory or not.
type readSet struct {
	// asked has objects and, without a name, whole collections.
	asked    []Ref
	known    map[Ref]bool
	unserved []string
	// spoiled is set if a read failed, or an object was seen in two versions:
	// the asker may then have judged another than the one in memory.
	spoiled bool
}

func (t *readSet) add(ref Ref) {
	name := ref.Name
	ref = collection(ref)
	ref.Name = name
	if t.known[ref] {
		return
	}
	if t.known == nil {
		t.known = map[Ref]bool{}
	}
	t.asked, t.known[ref] = append(t.asked, ref), true
}

func digest(live manifest.Live) observed.Digest {
	if live == nil {
		return 0
	}
	return observed.Of(live.Name(), live.UID(), live.ResourceVersion())
}

// Resolve is Client.Resolve, with a miss noted in the read set.
func (v *View) Resolve(ctx context.Context, kind Kind) (Resource, error) {
	resource, err := v.Client.Resolve(ctx, kind)
	switch {
	case err == nil:
	case !errors.Is(err, ErrNotServed):
		v.reads.spoiled = true
	case !slices.Contains(v.reads.unserved, kind.String()):
		v.reads.unserved = append(v.reads.unserved, kind.String())
	}
	return resource, err
}

// StartTrail forgets what the view was asked, but not the answers.
func (v *View) StartTrail() { v.reads = readSet{} }

// AddTrail adds to b what the view was asked since StartTrail, as it now stands
// in memory. It reports whether that is a sound account.
func (v *View) AddTrail(b *observed.State, admin bool) bool {
	if v.reads.spoiled || v.assumed != "" {
		return false
	}
	for _, kind := range v.reads.unserved {
		b.Unserved = append(b.Unserved, observed.Unserved{Admin: admin, Kind: kind})
	}
	for _, ref := range v.reads.asked {
		in := collection(ref)
		objects := v.seen[in]
		switch {
		case ref.Resource == Pods:
			return false // They are too many, and too restless, to be worth listing cluster-wide.
		case ref.Name == "":
		case v.reads.known[in]:
			continue
		default:
			objects = map[string]manifest.Live{ref.Name: objects[ref.Name]}
		}
		for _, live := range objects {
			if live != nil && live.ResourceVersion() == "" {
				return false
			}
			b.Digest += digest(live)
		}
		source := observed.Source{Admin: admin, Group: ref.Group, Version: ref.Version, Plural: ref.Plural}
		b.Reads = append(b.Reads, observed.Read{Source: source, Namespace: ref.Namespace, Name: ref.Name})
	}
	return true
}
