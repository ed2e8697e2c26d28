package fleet

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"qfleet/internal/core/spec"
	"qfleet/internal/engine/status"
	"qfleet/messages"
)

// Target is one target in detail.
type Target struct {
	Target string `json:"target"`
	// Worker has its lease just now.
	Worker string `json:"worker,omitempty"`
	Steps  []Step `json:"steps"`
	// Recent lists the last actions, oldest first.
	Recent []messages.Performed `json:"recent"`
}

// Target describes a target. A cluster that has only namespaces has no steps.
func (f *Fleet) Target(ctx context.Context, t spec.Target) (*Target, error) {
	found := &Target{Target: t.String(), Steps: []Step{}, Recent: []messages.Performed{}}
	err := f.read(ctx, func(v status.View) error {
		if !selectsAny(v, spec.SelectorOf(t)) {
			return notFound("there is no target %q; a namespace is CLUSTER/NAMESPACE", t.String())
		}
		if s := v.Specs[t]; s != nil {
			for e := range v.Entries(s) {
				found.Steps = append(found.Steps, e.Describe())
			}
		}
		if state := v.States[t]; state != nil {
			found.Recent = append(found.Recent, state.Recent...)
			if state.Held(v.Now) {
				found.Worker = state.Lease.Worker
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return found, nil
}

func selectsAny(v status.View, selector spec.Selector) bool {
	for range v.Selected(selector) {
		return true
	}
	return false
}

// Summary is a target in one line.
type Summary struct {
	Target string `json:"target"`
	// Phase is the worst of its steps', and Error that step's.
	Phase messages.Phase `json:"phase"`
	Error string         `json:"error,omitempty"`
	Steps int            `json:"steps"`
	// Commit is the last that changed it.
	Commit string    `json:"commit"`
	Ran    time.Time `json:"ran,omitzero"`
}

// TargetQuery picks targets. An empty field does not narrow.
type TargetQuery struct {
	// Search has words, each of which must be in the name.
	Search string
	// Cluster is a name as in Status.
	Cluster string
	// Phases has those of which a step must be in one.
	Phases []messages.Phase
}

func (q TargetQuery) match(v status.View, s *spec.Spec) bool {
	name := strings.ToLower(s.Target.String())
	for word := range strings.FieldsSeq(strings.ToLower(q.Search)) {
		if !strings.Contains(name, word) {
			return false
		}
	}
	if q.Cluster != "" && messages.ShardOf(s.Target).String() != q.Cluster {
		return false
	}
	for e := range v.Entries(s) {
		if len(q.Phases) == 0 || slices.Contains(q.Phases, e.Phase) {
			return true
		}
	}
	return false
}

// Targets lists, in order of name, up to limit targets that come after the given one.
func (f *Fleet) Targets(ctx context.Context, query TargetQuery, after string, limit int) (Page[Summary], error) {
	page := Page[Summary]{Items: []Summary{}}
	err := f.read(ctx, func(v status.View) error {
		rest := map[string]*spec.Spec{}
		for target, s := range v.Specs {
			if !query.match(v, s) {
				continue
			}
			page.Total++
			if name := target.String(); name > after {
				rest[name] = s
			}
		}
		names := slices.Sorted(maps.Keys(rest))
		if len(names) > limit {
			names = names[:limit]
			page.Next = names[limit-1]
		}
		for _, name := range names {
			page.Items = append(page.Items, summarise(v, rest[name]))
		}
		return nil
	})
	return page, err
}

func summarise(v status.View, s *spec.Spec) Summary {
	summary := Summary{Target: s.Target.String(), Phase: messages.Done, Steps: len(s.Parts)}
	var newest uint64
	for e := range v.Entries(s) {
		if status.Severity(e.Phase) > status.Severity(summary.Phase) {
			summary.Phase = e.Phase
			summary.Error = e.Describe().Error
		}
		if since := e.Part.Since; since.Number > newest {
			newest = since.Number
			summary.Commit = since.Commit
		}
		if e.State.Ran.After(summary.Ran) {
			summary.Ran = e.State.Ran
		}
	}
	return summary
}
