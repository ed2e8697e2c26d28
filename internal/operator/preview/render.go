package preview

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"qfleet/integrations"
	"qfleet/internal/base/diff"
	"qfleet/internal/base/words"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
	"qfleet/internal/kube/manifest"
)

// Rendering is the objects that some targets want.
type Rendering struct {
	Objects []Object `json:"objects"`
	Notes   []Remark `json:"notes"`
	Errors  []Remark `json:"errors"`
}

// Object is one wanted object.
type Object struct {
	Target      string        `json:"target"`
	Integration string        `json:"integration"`
	Source      string        `json:"source"`
	Object      manifest.Live `json:"object"`
}

// Remark is something that a step said.
type Remark struct {
	Target      string `json:"target,omitempty"`
	Integration string `json:"integration,omitempty"`
	Text        string `json:"text"`
	// Before says that the base has the same fault.
	Before bool `json:"before,omitempty"`
}

func (r Remark) String() string {
	if r.Target == "" {
		return r.Text
	}
	return r.Target + " " + r.Integration + ": " + markedOld(r.Text, r.Before)
}

// Render makes the objects of the targets. It contacts no cluster.
func (b *Bundle) Render(ctx context.Context, env *integrations.Env, targets []spec.Target, showSecrets bool) *Rendering {
	b.attach(env)
	env.Clusters = nil
	r := &Rendering{Objects: []Object{}, Notes: []Remark{}, Errors: b.problems()}
	for _, target := range targets {
		s := b.Specs[target]
		run := env.NewRun(s)
		for i := range s.Parts {
			r.add(ctx, run, target, &s.Parts[i], showSecrets)
		}
	}
	return r
}

func (b *Bundle) problems() []Remark {
	remarks := []Remark{}
	for _, problem := range b.Problems {
		remarks = append(remarks, Remark{Text: problem.Error})
	}
	return remarks
}

// remarks gives each line of a text a remark of its own.
func remarks(run *integrations.Run, target spec.Target, part *spec.Part, texts ...string) (list []Remark) {
	for _, text := range texts {
		for line := range strings.SplitSeq(run.Hide(text), "\n") {
			list = append(list, Remark{Target: target.String(), Integration: part.Step(), Text: line})
		}
	}
	return list
}

func (r *Rendering) add(ctx context.Context, run *integrations.Run, target spec.Target, part *spec.Part, showSecrets bool) {
	fail := func(err error) {
		for _, one := range fault.Split(err) {
			r.Errors = append(r.Errors, Remark{Target: target.String(), Integration: part.Step(), Text: run.Hide(one.Error())})
		}
	}
	shown, err := run.Show(ctx, part)
	fail(err)
	for _, object := range shown {
		r.Objects = append(r.Objects, Object{target.String(), part.Step(), strings.Join(part.Files(), ", "), object})
	}
	set, err := run.Render(ctx, part)
	fail(err)
	if set == nil {
		return
	}
	r.Notes = append(r.Notes, remarks(run, target, part, set.Notes...)...)
	for _, object := range set.Objects {
		body, err := object.Stamped(set.Stamp, time.Now())
		if err != nil {
			fail(err)
			continue
		}
		if !showSecrets {
			body = object.Masked(ctx, body)
		}
		r.Objects = append(r.Objects, Object{target.String(), part.Step(), object.Source, body})
	}
}

// Print writes the objects as a stream of YAML documents, and the notes as comments.
func (r *Rendering) Print(w io.Writer) {
	for _, note := range r.Notes {
		fmt.Fprintln(w, "# note:", words.Printable(note.String()))
	}
	if len(r.Objects) == 0 && len(r.Errors) == 0 {
		fmt.Fprintln(w, "# no objects")
	}
	for _, o := range r.Objects {
		fmt.Fprintf(w, "---\n# %s\n%s", words.Printable(o.Target+" "+o.Integration+": "+o.Source), diff.YAML(o.Object))
	}
}
