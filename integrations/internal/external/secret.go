package external

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"time"

	"qfleet/integrations"
	"qfleet/internal/bundle/compile"
	"qfleet/internal/bundle/queries"
	"qfleet/internal/compat/py"
	"qfleet/internal/core/fault"
	"qfleet/internal/kube"
	"qfleet/internal/kube/apply"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/kube/merge"
	"qfleet/internal/plan"
)

// secret is the fragment of one Secret of a namespace.
type secret struct {
	Key       key    `json:"key"`
	Name      string `json:"name"`
	VaultPath string `json:"vaultPath"`
	Admin     bool   `json:"admin,omitempty"`
	// Annotations and Format are JSON texts, or empty.
	Annotations string `json:"annotations,omitempty"`
	Format      string `json:"format,omitempty"`
}

func wantSecrets(reader *compile.MultiReader) error {
	c := readCatalog(reader)
	if c == nil {
		return nil
	}
	for _, d := range c.declared {
		if !c.hasSecret(d) {
			continue
		}
		o := d.output()
		err := reader.File(d.namespace.Path).Want(o.target(), secret{
			Key: d.key, Name: o.Secret, VaultPath: c.vaultPath(d), Admin: queries.Value(d.namespace.ClusterAdmin),
			Annotations: d.Annotations, Format: d.OutputFormat.Data,
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// hasSecret is false for a declaration that is wrong. The resource's own step reports that.
func (c *catalog) hasSecret(d *declaration) bool {
	file, _ := c.moduleFile(d.key)
	if file == nil || !file.OutputsSecretSync {
		return false
	}
	if d.deleted() || c.clash(d) != nil {
		return false
	}
	o := d.output()
	isFirst := c.byOutput[o][0] == d
	return isFirst && !c.Disables(o.Cluster, name)
}

// seenOutputs is the step's checkpoint: by Secret, the time of the outputs that it has read. A
// resource's step waits, for up to secretPatience, until that time is its own.
type seenOutputs map[string]string

func renderSecrets(ctx context.Context, step *integrations.Step) (*apply.Set, error) {
	fragments, err := integrations.Pieces[secret](step)
	if err != nil {
		return nil, err
	}
	set, seen := &apply.Set{Stamp: stamp, Namespace: step.Target.Name}, seenOutputs{}
	var errs []error
	for _, fragment := range fragments {
		s := fragment.Data
		set.Admin = set.Admin || s.Admin
		errs = append(errs, set.Manage(onlySecret(s.Name)))
		outputs, updated, err := readOutputs(ctx, step, s.VaultPath)
		seen[s.Name] = updated
		switch {
		case err != nil:
		case len(outputs) == 0:
			set.Notes = append(set.Notes, fmt.Sprintf("Secret/%s is not written until %s has outputs", s.Name, s.Key))
		default:
			err = s.addTo(ctx, step, set, fragment.File, outputs, updated)
		}
		if !set.Wants("", "Secret", s.Name) {
			set.Kept = append(set.Kept, s.Name)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %s: %w", fragment.File, s.Key, err))
		}
	}
	step.Remember(seen)
	return set, errors.Join(errs...)
}

func onlySecret(name string) apply.Type {
	return apply.Type{Kind: "Secret", Names: []string{name}, Named: true}
}

func (s secret) addTo(ctx context.Context, step *integrations.Step, set *apply.Set, file string, outputs map[string]string, updated string) (err error) {
	if s.Format != "" {
		if outputs, err = format(ctx, step, s.Format, outputs); err != nil {
			return err
		}
	}
	data := object{}
	for field, value := range outputs {
		data[field] = base64.StdEncoding.EncodeToString([]byte(value))
	}
	annotations, err := parseObject("annotations", s.Annotations)
	if err != nil {
		return fault.Mark(fault.Permanent, err)
	}
	for field, value := range s.Key.fields() {
		annotations.Set("external-resources/"+field, value)
	}
	update(annotations, py.DictOf(manifest.OutputsUpdatedKey, updated, manifest.RecycleKey, "true", manifest.CallerKey, s.Key.Account))
	return set.AddNew(object{
		"apiVersion": "v1", "kind": "Secret", "type": "Opaque", "data": data, "metadata": object{"name": s.Name, "annotations": annotations},
	}, file)
}

// planSecrets applies each Secret by itself, in its account's name. So none is ever pruned.
func planSecrets(ctx context.Context, step *integrations.Step) (p plan.Plan, _ error) {
	all, err := step.Rendered(ctx)
	if all == nil {
		return p, err
	}
	errs := []error{err}
	p.Notes = all.Notes
	for _, o := range all.Objects {
		one, err := planSecret(ctx, step, all, o)
		if fault.Is(err, fault.Unreachable) {
			return plan.Plan{}, err
		}
		errs = append(errs, err)
		p.Actions = append(p.Actions, one.Actions...)
		p.Notes = append(p.Notes, one.Notes...)
		p.Tally("Secret", one.Counts["Secret"])
	}
	return p, joinDistinct(errs)
}

// joinDistinct says each thing once, as the Secrets of a namespace tend to fail alike.
func joinDistinct(errs []error) error {
	var distinct []error
	said := map[string]bool{}
	for _, err := range errs {
		if err != nil && !said[err.Error()] {
			said[err.Error()] = true
			distinct = append(distinct, err)
		}
	}
	return errors.Join(distinct...)
}

func planSecret(ctx context.Context, step *integrations.Step, all *apply.Set, o *manifest.Object) (p plan.Plan, _ error) {
	set := &apply.Set{Stamp: stamp, Namespace: all.Namespace, Admin: all.Admin, Types: []apply.Type{onlySecret(o.Name())}, Objects: []*manifest.Object{o}}
	set.Stamp.Caller = o.Annotation(manifest.CallerKey)
	view, err := step.Kube(ctx, set.Admin)
	if err != nil {
		return p, err
	}
	// If it cannot be read, the apply says why.
	live, _ := view.Get(ctx, kube.Ref{Resource: kube.Secrets, Namespace: set.Namespace, Name: o.Name()})
	theirs := live.Annotation(manifest.OutputsUpdatedKey)
	ours := o.Annotation(manifest.OutputsUpdatedKey)
	switch {
	case theirs == "":
	case isUnchanged(live, updatedAt(o, theirs), set.Stamp):
		ours = theirs // A time alone is no reason to write, as that would restart pods.
	case ours != "" && theirs > ours:
		p.Tally("Secret", plan.Count{Wanted: 1, Present: 1})
		return p, nil
	}
	set.Objects[0] = updatedAt(o, cmp.Or(ours, theirs, inSeconds(time.Unix(0, 0))))
	return step.ApplySet(ctx, set)
}

func isUnchanged(live manifest.Live, o *manifest.Object, stamp manifest.Stamp) bool {
	stamped, _ := stamp.Bears(live, o) // The apply reports an error.
	body, err := o.Stamped(stamp, time.Time{})
	return stamped && err == nil && merge.Satisfies(live, body)
}

func updatedAt(o *manifest.Object, updated string) *manifest.Object {
	clone := *o
	clone.Body = py.Clone(o.Body).(*py.Dict)
	py.At(clone.Body, "metadata", "annotations").(*py.Dict).Set(manifest.OutputsUpdatedKey, updated)
	return &clone
}
