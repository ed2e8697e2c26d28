package validate

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"qfleet/integrations"
	"qfleet/internal/base/parallel"
	"qfleet/internal/bundle/compile"
	"qfleet/internal/bundle/source"
	"qfleet/internal/core/diagnostic"
	"qfleet/internal/core/inspection"
	"qfleet/internal/core/spec"
)

// Steps are those of one compiled bundle.
type Steps struct {
	Snapshot     *source.Snapshot
	Result       *compile.Result
	Integrations integrations.List
}

// inspected is what was found on one target.
type inspected struct {
	objects []inspection.Object
	// errs are in the words that a worker would use.
	errs []stepError
}

type stepError struct {
	err error
	// datafile is the one to blame if the error names none.
	datafile string
}

// Inspect returns what rendering some specs finds, beyond the result's own diagnostics.
func (s Steps) Inspect(ctx context.Context, specs []*spec.Spec) ([]diagnostic.Diagnostic, error) {
	found, err := s.inspect(ctx, newFiles(s.Snapshot.Bundle(), s.Result.Diagnostics), specs)
	return merged(found), err
}

func (s Steps) inspect(ctx context.Context, f *files, specs []*spec.Spec) ([]diagnostic.Diagnostic, error) {
	answers := &answers{snapshot: s.Snapshot}
	// It has neither secrets nor clusters.
	env := &integrations.Env{
		Integrations: s.Integrations, Preview: true, Ask: answers.ask,
		Blob: func(_ context.Context, sum string) (string, error) { return s.Result.Blobs[sum], nil },
	}
	results := make([]inspected, len(specs))
	err := parallel.Compute(ctx, len(specs), func(i int) error {
		results[i] = inspectTarget(ctx, env, specs[i])
		return nil
	})
	if err != nil {
		return nil, err
	}
	var found []diagnostic.Diagnostic
	objects := make([][]inspection.Object, len(results))
	for i, result := range results {
		objects[i] = result.objects
		for _, failed := range result.errs {
			found = append(found, f.refused(failed.err.Error(), failed.datafile)...)
		}
	}
	return append(found, f.blame(slices.Concat(objects...))...), nil
}

func inspectTarget(ctx context.Context, env *integrations.Env, s *spec.Spec) (result inspected) {
	run := env.NewRun(s)
	for i := 0; i < len(s.Parts) && ctx.Err() == nil; i++ {
		objects, err := run.Inspect(ctx, &s.Parts[i])
		result.objects = append(result.objects, objects...)
		if err != nil {
			result.errs = append(result.errs, stepError{err, s.Parts[i].Pieces[0].File})
		}
	}
	markDuplicates(result.objects)
	// Of a sound object only this counts: that it is one more use of its resource.
	result.objects = slices.DeleteFunc(result.objects, func(o inspection.Object) bool { return o.Resource == "" && o.Faults == nil })
	return result
}

// markDuplicates gives a fault to each entry whose object something else of its datafile wants too.
func markDuplicates(objects []inspection.Object) {
	first := map[inspection.ID]*inspection.Object{}
	for i := range objects {
		again := &objects[i]
		twin := first[again.ID]
		if twin == nil || again.ID.Name == "" {
			first[again.ID] = again
			continue
		}
		if again.Entry.Provider == "" {
			again, twin = twin, again
		}
		// Two files for one namespace are a fault of their own.
		if again.Entry.Provider == "" || twin.Entry.Provider != "" && twin.Datafile != again.Datafile {
			continue
		}
		again.Faults = append(again.Faults, inspection.Fault{
			Diagnostic: diagnostic.Diagnostic{
				File: again.Resource, Line: again.NameLine, Severity: diagnostic.Error, Code: diagnostic.DuplicateObject, Subject: again.ID.String(),
				Message: fmt.Sprintf("%s is wanted twice, also by %s", again.ID, originOf(twin)),
			},
			InDatafile: inspection.InEntry(""),
		})
	}
}

func originOf(o *inspection.Object) string {
	switch {
	case o.Resource != "":
		return o.Resource
	case o.Entry.Provider != "":
		return "the " + o.Entry.Provider + " " + o.Entry.Path
	}
	return "the field " + o.Field
}

// mostAnswerBytes bounds the answers that are kept for other templates.
const mostAnswerBytes = 256 << 20

// answers has the bundle answer each query once.
type answers struct {
	snapshot *source.Snapshot

	mu    sync.Mutex
	known map[spec.Query][]byte
	size  int
}

func (a *answers) ask(ctx context.Context, question spec.Question) ([]byte, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if body, ok := a.known[question.Query]; ok {
		return body, nil
	}
	body, err := a.snapshot.Answer(ctx, question.Query)
	if err != nil {
		return nil, err
	}
	size := len(body) + len(question.Query.Text) + len(question.Query.Variables)
	if a.known == nil || a.size+size > mostAnswerBytes {
		a.known, a.size = map[spec.Query][]byte{}, 0
	}
	a.known[question.Query] = body
	a.size += size
	return body, nil
}
