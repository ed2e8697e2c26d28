package labels

import (
	"context"
	"fmt"
	"slices"

	"qfleet/integrations"
	"qfleet/integrations/internal/shared/s3state"
	"qfleet/internal/bundle/queries"
	"qfleet/internal/compat/py"
	"qfleet/internal/kube/manifest"
)

// annotation lists the keys that we own, on a site that has no state.
const annotation = "qfleet.managed-labels"

// keyList is where the keys of our labels are listed: upstream's record in S3 or,
// if store is nil, the annotation.
type keyList struct {
	store  *s3state.Store
	key    string
	record *s3state.Record
}

func openKeyList(ctx context.Context, step *integrations.Step, settings *queries.StateSettings) (*keyList, error) {
	if !s3state.Named(settings) {
		return &keyList{}, nil
	}
	store, err := integrations.Shared(step, s3state.New).Open(ctx, step, settings, name)
	if err != nil || store == nil {
		return &keyList{}, err
	}
	key := step.Target.Cluster + "/" + step.Target.Name + "-managed-labels"
	record, err := store.Get(ctx, key)
	return &keyList{store: store, key: key, record: record}, err
}

func (l *keyList) String() string {
	if l.store == nil {
		return "the annotation " + annotation
	}
	return "the state record " + l.key
}

// knownEmpty reports, without the namespace, that no label is ours.
func (l *keyList) knownEmpty() bool { return l.store != nil && !py.Truth(l.record.Value) }

func (l *keyList) keys(live manifest.Live) ([]string, error) {
	var value any
	var err error
	if l.store != nil {
		value = l.record.Value
	} else if text := live.Annotation(annotation); text != "" {
		value, err = py.ParseJSON([]byte(text))
	}
	items, ok := value.([]any)
	var keys []string
	for _, item := range items {
		if key, ok := item.(string); ok {
			keys = append(keys, key)
		}
	}
	notAList := !ok && py.Truth(value)
	if err != nil || notAList || len(keys) < len(items) {
		return nil, fmt.Errorf("%s is not a JSON list of label keys", l)
	}
	return keys, nil
}

// save lists keys in S3, unless they are there or belong in the annotation.
func (l *keyList) save(ctx context.Context, keys []string) error {
	if l.store == nil {
		return nil
	}
	if old, err := l.keys(nil); err != nil || slices.Equal(old, keys) {
		return err
	}
	return l.store.Put(ctx, l.record, append([]string{}, keys...))
}

// annotate lists keys in the metadata of a patch, unless they belong in S3.
func (l *keyList) annotate(metadata map[string]any, keys []string) error {
	if l.store != nil {
		return nil
	}
	annotations := map[string]any{annotation: nil}
	metadata["annotations"] = annotations
	if len(keys) == 0 {
		return nil
	}
	text, err := py.MarshalJSON(py.FromPlain(keys))
	annotations[annotation] = string(text)
	return err
}
