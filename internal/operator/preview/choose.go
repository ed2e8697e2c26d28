package preview

import (
	"bytes"
	"context"
	"regexp"
	"slices"
	"sync"

	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
)

// choose returns, in order, a visit for each target that has something to plan or to say.
func (p *planner) choose(ctx context.Context, filter spec.Filter) ([]*visit, error) {
	var visits []*visit
	for _, target := range p.bundle.Targets(filter.Match) {
		v := &visit{planner: p, target: target, spec: p.bundle.Specs[target], steps: map[string]bool{}}
		var old *spec.Spec
		if p.base != nil && p.base.Specs[target] != nil {
			old = p.base.Specs[target]
			if _, err := old.Seal(nil, spec.Origin{}); err != nil {
				return nil, err
			}
			v.noteDropped(old)
		}
		if _, err := v.spec.Seal(old, spec.Origin{}); err != nil {
			return nil, err
		}
		for _, part := range v.spec.Parts {
			if was := old.Part(part.Step()); was == nil || was.Fingerprint != part.Fingerprint || !slices.Equal(was.Doubts, part.Doubts) {
				v.steps[part.Step()] = true
			}
		}
		visits = append(visits, v)
	}
	var answers sync.Map
	each(visits, clustersAtOnce, func(v *visit) { v.addAskers(ctx, &answers) })
	return slices.DeleteFunc(visits, func(v *visit) bool { return len(v.steps)+len(v.notes) == 0 }), nil
}

// noteDropped names the steps that only the base has.
func (v *visit) noteDropped(old *spec.Spec) {
	for _, part := range old.Parts {
		if v.spec.Part(part.Step()) == nil && !part.Idle() {
			v.notes = append(v.notes, v.remark(&part, "it no longer runs here; its objects stay"))
			v.dropped++
		}
	}
}

// addAskers adds the steps whose part is as it was, but which get another answer
// to a query. Only rendering tells what a template asks. Up to the first answer
// that differs, it renders alike from both bundles, so once is enough.
func (v *visit) addAskers(ctx context.Context, answers *sync.Map) {
	for i := range v.spec.Parts {
		part := &v.spec.Parts[i]
		if v.steps[part.Step()] || !v.bundle.mayAsk(part) {
			continue
		}
		env := v.bundle.offline(v.env)
		env.Ask = func(ctx context.Context, question spec.Question) ([]byte, error) {
			once, _ := answers.LoadOrStore(question.Query, sync.OnceValue(func() answer { return v.ask(ctx, question.Query) }))
			found := once.(func() answer)()
			if found.differs {
				v.steps[part.Step()] = true
			}
			return found.body, found.err
		}
		run := env.NewRun(v.spec)
		if _, err := run.Render(ctx, part); !v.steps[part.Step()] && fault.Is(err, fault.Retryable) {
			v.notes = append(v.notes, remarks(run, v.target, part, "whether its queries get other answers is not known: "+err.Error())...)
		}
	}
}

type answer struct {
	body    []byte
	err     error
	differs bool
}

func (p *planner) ask(ctx context.Context, query spec.Query) answer {
	body, err := p.bundle.snapshot.Answer(ctx, query)
	old, oldErr := p.base.snapshot.Answer(ctx, query)
	return answer{body: body, err: err, differs: err != nil || oldErr != nil || !bytes.Equal(body, old)}
}

var queryWord = regexp.MustCompile(`query\b`)

// mayAsk spares the rendering, and so the secrets and lookups, of the many steps
// that do not even mention query.
func (b *Bundle) mayAsk(part *spec.Part) bool {
	return slices.ContainsFunc(part.Pieces, func(fragment spec.Piece) bool {
		return queryWord.Match(fragment.Data) || slices.ContainsFunc(fragment.Blobs, func(sum string) bool { return queryWord.MatchString(b.Blobs[sum]) })
	})
}
