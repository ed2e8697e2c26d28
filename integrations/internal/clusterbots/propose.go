package clusterbots

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"qfleet/integrations"
	"qfleet/integrations/internal/shared/mergerequest"
	"qfleet/internal/compat/py"
	"qfleet/internal/compat/yamledit"
	"qfleet/internal/core/spec"
)

const (
	requestType = "create_clusters_updates_mr"
	// The gateway drops a message while any other of the type is open.
	resendAfter = time.Hour
)

// sent is the step's checkpoint: the last message that went to the gateway's queue.
// Without it, the message is sent again.
type sent struct {
	// Sum is of its content. A message with another sum is sent at once.
	Sum string `json:"sum"`
	// At is when it was sent. The same message is not sent again until resendAfter later.
	At time.Time `json:"at"`
}

// propose plans the merge request, unless it is open or merged already.
func (p *planner) propose(ctx context.Context, entries []entry) error {
	if len(p.changed) == 0 {
		return nil
	}
	cluster := p.step.Target.Cluster
	request := mergerequest.Request{
		Type: requestType, Title: "[" + requestType + "] bot tokens of cluster " + cluster, Description: "/lgtm",
		File: "data" + p.file, CommitMessage: "update cluster " + cluster + " spec fields", Edit: p.edit,
		Message: map[string]any{"clusters_updates": map[string]any{
			cluster: map[string]any{"path": "data" + p.file, "root": p.newFields(entries), "spec": map[string]any{}},
		}},
	}
	proposal, err := mergerequest.Propose(ctx, p.step, p.step.Option("gitlab-project-id"), request)
	if proposal.Open != "" {
		p.Notef("%s is yet to be merged", proposal.Open)
	}
	if proposal.Submit == nil {
		return err
	}
	action := *proposal.Submit
	// It must come after the deletions that it tells of.
	action.Removes = slices.ContainsFunc(p.changed, token.deleted)
	if proposal.Blind {
		text, _ := py.MarshalJSON(py.FromPlain(request.Message)) // The gateway has done the same.
		message := sent{Sum: spec.Sum(text), At: p.step.Now()}
		last, _ := integrations.Recall[sent](p.step)
		if last.Sum == message.Sum && message.At.Before(last.At.Add(resendAfter)) {
			p.Notef("the merge request was queued at %s, and is yet to be merged", last.At.UTC().Format(time.RFC3339))
			p.Again = last.At.Add(resendAfter)
			return nil
		}
		p.Again = message.At.Add(resendAfter)
		action.Do = func(ctx context.Context) error {
			err := proposal.Submit.Do(ctx)
			if err == nil {
				p.step.Remember(message)
			}
			return err
		}
	}
	p.Actions = append(p.Actions, action)
	return nil
}

func (t token) reference() *py.Dict { return py.DictOf("path", t.vaultPath, "field", "token") }

// edit touches only what it must, and nothing that has been changed since the bundle.
func (p *planner) edit(text string) (string, error) {
	for _, t := range p.changed {
		file, err := py.ParseDatafile([]byte(text))
		if err != nil {
			return "", err
		}
		field := yamledit.Path{t.field()}
		list, _ := field.Get(file).([]any)
		i := slices.IndexFunc(list, func(item any) bool {
			return yamledit.Path{"name"}.Get(item) == t.Name && yamledit.Path{"namespace"}.Get(item) == t.Namespace
		})
		switch {
		case !t.listed() && field.Get(file) == nil:
			text, err = yamledit.Set(text, field, t.reference())
		case i < 0:
		case t.deleted() && yamledit.Path{"delete"}.Get(list[i]) == true:
			text, err = yamledit.Remove(text, field, i)
		case !t.deleted() && t.stillHas(yamledit.Path{"secret", "path"}.Get(list[i])):
			text, err = t.point(text, file, yamledit.Path{t.field(), i, "secret"})
		}
		if err != nil {
			return "", err
		}
	}
	return text, nil
}

// point sets an entry's reference. One that has no more than ours keeps its comments.
func (t token) point(text string, file any, at yamledit.Path) (_ string, err error) {
	old, _ := at.Get(file).(*py.Dict)
	if old.Len() != 2 || (yamledit.Path{"path"}).Get(old) == nil || (yamledit.Path{"field"}).Get(old) == nil {
		return yamledit.Set(text, at, t.reference())
	}
	for key, value := range t.reference().All() {
		if text, err = yamledit.Set(text, append(slices.Clone(at), key), value); err != nil {
			return "", err
		}
	}
	return text, nil
}

func (t token) stillHas(path any) bool {
	if path == nil {
		return true
	}
	return t.Secret != nil && path == t.Secret.Path
}

// newFields has the keys of the file that change. The gateway replaces each whole.
func (p *planner) newFields(entries []entry) map[string]any {
	fields := map[string]any{}
	for _, t := range p.changed {
		fields[t.field()] = t.reference()
		if t.listed() {
			fields[t.field()] = []any{}
		}
	}
	for _, e := range entries {
		list, changes := fields[e.field()].([]any)
		i := slices.IndexFunc(p.changed, func(t token) bool { return t.entry == e })
		removed := i >= 0 && e.deleted()
		if !changes || removed {
			continue
		}
		if i >= 0 {
			e.Secret = &spec.SecretRef{Path: p.changed[i].vaultPath, Field: "token"}
		}
		field := e.field()
		e.Admin = false // Without it, an entry is spelled as in the file.
		text, _ := json.Marshal(e)
		item, _ := py.ParseJSON(text)
		fields[field] = append(list, item)
	}
	return fields
}
