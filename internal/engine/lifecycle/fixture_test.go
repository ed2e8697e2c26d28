package lifecycle_test

import (
	"fmt"
	"time"

	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
	"qfleet/internal/engine/lifecycle"
	"qfleet/messages"
)

var (
	noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	web  = spec.NamespaceTarget("east", "web")

	policy = lifecycle.Policy{
		MaxAttempts: 3,
		RetryBase:   time.Second,
		Jitter:      func(d time.Duration) time.Duration { return d },
	}
)

// specOf returns a spec at revision 1, whose parts all came with bundle 1.
func specOf(steps ...string) *messages.StoredSpec {
	s := &messages.StoredSpec{Spec: &spec.Spec{Target: web}, Revision: 1}
	for _, name := range steps {
		s.Parts = append(s.Parts, spec.Part{Integration: name, Fingerprint: "1", Since: spec.Origin{Number: 1, Commit: "c1"}})
	}
	return s
}

// change has a bundle change one part.
func change(s *messages.StoredSpec, step string, bundle uint64) {
	part := s.Part(step)
	part.Earlier = append(part.Earlier, part.Since.Number)
	part.Fingerprint = fmt.Sprint(bundle)
	part.Since = spec.Origin{Number: bundle, Commit: fmt.Sprint("c", bundle)}
	s.Revision++
}

// stateOf returns a state that has seen the spec. The steps are in the order of its parts.
func stateOf(s *messages.StoredSpec, steps ...messages.Step) *messages.State {
	state := &messages.State{Target: web, Spec: s.Revision, Lane: messages.High, Steps: map[string]*messages.Step{}, Written: noon}
	for i, step := range steps {
		step.Fingerprint = s.Parts[i].Fingerprint
		step.Bundle = s.Parts[i].Since
		state.Steps[s.Parts[i].Step()] = &step
	}
	return state
}

func resultOf(step string, err error) *lifecycle.Result {
	result := &lifecycle.Result{Step: step, Advice: fault.AdviceOf(err)}
	if err != nil {
		result.Message = err.Error()
	}
	return result
}

func names(parts []*spec.Part) (steps []string) {
	for _, part := range parts {
		steps = append(steps, part.Step())
	}
	return steps
}

func in(d time.Duration) time.Time { return noon.Add(d) }
