package saas

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"

	"qfleet/internal/bundle/queries"
	"qfleet/internal/clients/jenkins"
	"qfleet/internal/compat/py"
	"qfleet/internal/plan"
)

const recordKind = "TriggerRecord"

// past is what upstream's trigger records say has been deployed.
type past struct {
	pins pins
	// changed has the uids of the members whose config is another, or is not recorded.
	changed map[string]bool
	// split says that the members of a branch are at different commits.
	split bool
}

// current reports whether the records agree with each other, and with the bundle.
func (p past) current() bool { return len(p.changed) == 0 && !p.split }

// readPast reads the trigger records. On a site without state, everything is new.
func (o *outside) readPast(ctx context.Context, members []member) (past, error) {
	found := past{pins: pins{}, changed: map[string]bool{}}
	if !o.hasState() {
		for _, m := range members {
			found.changed[m.UID] = true
		}
		return found, nil
	}
	// Of the members that share a key, the last has the record.
	configs := map[string]string{}
	for _, m := range members {
		configs[m.ConfigKey] = m.Config
	}
	// Whichever trigger fires, upstream deploys the head. So the record of that is the best witness.
	members = slices.Clone(members)
	slices.SortStableFunc(members, func(a, b member) int { return witness(a) - witness(b) })
	firstRefs := map[followed]string{}
	for _, m := range members {
		config, err := o.triggerRecord(ctx, "configs", m.ConfigKey)
		if err != nil {
			return found, err
		}
		if withoutNulls(config.Value) != withoutNulls(parseJSON(configs[m.ConfigKey])) {
			found.changed[m.UID] = true
		}
		ref, err := o.readTrigger(ctx, m, found.pins)
		if err != nil {
			return found, err
		}
		if ref == "" {
			continue
		}
		key := followed{source: m.source, trigger: m.Trigger.Name, job: m.Trigger.Job, hashLength: m.Trigger.HashLength}
		firstRefs[key] = cmp.Or(firstRefs[key], ref)
		if firstRefs[key] != ref {
			found.split = true
		}
	}
	return found, nil
}

// followed is the same for the members whose trigger records should agree.
type followed struct {
	source
	trigger, job string
	hashLength   int
}

// readTrigger adds what a member's trigger record says to the pins. It returns the
// commit, or start of one, that the record names, or "" if there is none.
func (o *outside) readTrigger(ctx context.Context, m member, pinned pins) (ref string, _ error) {
	if m.Trigger == nil {
		return "", nil
	}
	r, err := o.triggerRecord(ctx, m.Trigger.Name, m.Trigger.Key)
	if err != nil || r.Value == nil {
		return "", err
	}
	p := pinned[m.id()]
	ref = p.learn(m.Trigger, r.Value)
	if p.Commit == "" && ref != "" {
		// A commit that is gone tells nothing, nor does a build of another repository or branch.
		if m.Trigger.Name == onBuild {
			p.Commit, err = o.onBranch(ctx, m.source, ref)
		} else {
			p.Commit, err = o.resolve(ctx, source{URL: m.URL, Ref: ref})
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
	}
	pinned[m.id()] = p
	return ref, nil
}

// witness ranks a member by how well its trigger record tells what was deployed. Lower is better.
func witness(m member) int {
	return slices.Index([]string{onCommit, onImages, onBuild}, queries.Value(m.Trigger).Name)
}

// learn takes in a trigger's record, and returns the commit or the start of one that it names.
func (p *pin) learn(t *trigger, value any) string {
	if t.Name != onBuild {
		return py.Str(value)
	}
	var build jenkins.Build
	if json.Unmarshal([]byte(pythonJSON(value)), &build) != nil {
		return ""
	}
	if p.Builds == nil {
		p.Builds = map[string]jenkins.Build{}
	}
	p.Builds[t.Job] = build
	if !build.Succeeded() {
		return ""
	}
	return build.Commit
}

func withoutNulls(value any) string {
	value = py.Clone(value)
	eachMapping(value, func(d *py.Dict) {
		for key, inner := range d.Copy().All() {
			if inner == nil {
				d.Delete(key)
			}
		}
	})
	return pythonJSON(value)
}

// planRecords brings the records up to date, so that neither upstream nor a fleet
// that has lost its store deploys a release again.
func (o *outside) planRecords(ctx context.Context, m member, pinned pins) (actions []plan.Action, _ error) {
	r, err := o.triggerRecord(ctx, "configs", m.ConfigKey)
	if err != nil {
		return nil, err
	}
	config := parseJSON(m.Config)
	if withoutNulls(r.Value) == withoutNulls(config) {
		config = r.Value
	}
	actions = r.write(plan.Summary{Kind: recordKind, Name: "configs/" + m.ConfigKey}, config)
	t, p := m.Trigger, pinned[m.id()]
	if t == nil {
		return actions, nil
	}
	if r, err = o.triggerRecord(ctx, t.Name, t.Key); err != nil {
		return nil, err
	}
	var value any = p.Commit
	build := p.Builds[t.Job]
	switch {
	case t.Name == onImages:
		value = p.Commit[:t.HashLength]
	case t.Name == onBuild && py.At(r.Value, "number") == build.Number:
		return actions, nil
	case t.Name == onBuild:
		value = map[string]any{"number": build.Number, "result": build.Result, "commit_sha": p.Commit}
	}
	return append(actions, r.write(plan.Summary{Kind: recordKind, Name: t.Name + "/" + t.Key}, value)...), nil
}
