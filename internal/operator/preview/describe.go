package preview

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"qfleet/internal/base/diff"
	"qfleet/internal/base/words"
	"qfleet/internal/core/fault"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/plan"
)

// describe is the one way from a trial, which has secrets in it, to a Change.
func (v *visit) describe(ctx context.Context, t *trial) Change {
	p := t.preview
	c := Change{Target: v.target.String(), Integration: t.part.Step(), Summary: t.action.Summary, Recreates: p.Recreates, Unchecked: p.Unchecked, Log: p.Log, Fields: []Field{}}
	if t.action.Removes {
		c.charge = t.action.Charge
	}
	switch class, _ := fault.Classify(t.err); class {
	case fault.None:
	case fault.Unreachable:
		v.fail(t.part, t.err)
		c.Unchecked = "the cluster is unreachable"
	case fault.Waiting:
		c.Unchecked = t.err.Error()
	case fault.Permanent, fault.Retryable, fault.DependencyNotReady:
		c.Refusal, c.Before = t.err.Error(), t.before
	}

	redact := newRedactor(ctx, t)
	before, after := substance(p.Before), substance(p.After)
	var changes []diff.Change
	switch {
	case before != nil && after != nil:
		c.Verb, changes = plan.Update, diff.Fields(before, after)
		c.Restamps = p.Want != nil && len(changes) == 0 && t.err == nil && !p.Recreates
	case after != nil:
		c.Object, _ = v.hideIn(map[string]any(redact.object(after))).(map[string]any)
	case before.Kind() == "Secret":
		changes = diff.Fields(map[string]any{"data": before["data"]}, nil)
	}
	for _, change := range changes {
		change = redact.change(change)
		change.Path = slices.Clone(change.Path)
		for i := range change.Path {
			change.Path[i].Key = v.hide(change.Path[i].Key)
		}
		c.Fields = append(c.Fields, Field{Op: change.Op, Path: change.Path.String(), Old: v.hideIn(change.Old), New: v.hideIn(change.New)})
	}

	details := append([]string{c.Detail}, p.Effects...)
	if t.action.Removes && slices.ContainsFunc(v.trials, func(other *trial) bool { return other.part == t.part && !other.action.Removes && other.err != nil }) {
		details = append(details, "held back until the step's other writes succeed")
	}
	c.Name = redact.name(c.Name)
	c.Detail = strings.TrimPrefix(strings.Join(details, "; "), "; ")
	if p.Want != nil {
		c.Source = p.Want.Source
	}
	for _, warning := range p.Warnings {
		c.Warnings = append(c.Warnings, v.hide(warning))
	}
	for _, text := range []*string{&c.Kind, &c.Name, &c.Detail, &c.Source, &c.Unchecked, &c.Refusal, &c.Log} {
		*text = v.hide(*text)
	}
	return c
}

// hideIn copies a value, and passes its keys and scalars through hide.
func (v *visit) hideIn(value any) any {
	switch value := value.(type) {
	case string:
		return v.hide(value)
	case json.Number:
		if v.hide(value.String()) != value.String() {
			return words.Hidden
		}
	case map[string]any:
		clone := make(map[string]any, len(value))
		for _, key := range slices.Sorted(maps.Keys(value)) {
			clone[v.hide(key)] = v.hideIn(value[key])
		}
		return clone
	case []any:
		clone := make([]any, len(value))
		for i, item := range value {
			clone[i] = v.hideIn(item)
		}
		return clone
	}
	return value
}

var (
	noisyMetadata    = []string{"namespace", "uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink"}
	noisyAnnotations = append([]string{"deprecated.daemonset.template.generation"}, manifest.ApplyKeys...)
)

// substance copies an object without what the server and the stamps add.
func substance(object manifest.Live) manifest.Live {
	if object == nil {
		return nil
	}
	clean := without(object, "status")
	if metadata, ok := object["metadata"].(map[string]any); ok {
		metadata = without(metadata, noisyMetadata...)
		for key, noise := range map[string][]string{"annotations": noisyAnnotations, "labels": nil} {
			if entries, ok := metadata[key].(map[string]any); ok {
				entries = without(entries, noise...)
				metadata[key] = entries
				if len(entries) == 0 {
					delete(metadata, key)
				}
			}
		}
		clean["metadata"] = metadata
	}
	return clean
}

func without(fields map[string]any, keys ...string) map[string]any {
	clone := maps.Clone(fields)
	for _, key := range keys {
		delete(clone, key)
	}
	return clone
}
