package producer

import (
	"context"
	"log/slog"
	"maps"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"qfleet/internal/base/panics"
	"qfleet/internal/core/spec"
	"qfleet/messages"
)

const (
	// recheckTimeout is the longest that tracked queries keep a bundle's specs waiting.
	recheckTimeout = 30 * time.Second
	// rechecksAtOnce is low because an answer may take 64 MiB.
	rechecksAtOnce = 4
)

// queryService answers the GraphQL queries of steps, as workers have no bundle. It
// tracks each query, to find the steps for which a new bundle has another answer.
type queryService struct {
	queue *messages.Queue
	log   *slog.Logger

	// advancing covers current. It is held for reading while an answer is tracked,
	// so that the move to a new bundle misses no answer from the old one.
	advancing sync.RWMutex
	// current is nil until there is a bundle.
	current *answers

	mu sync.Mutex
	// tracked has the sum of the last answer to each query.
	tracked map[spec.Question]string
}

func (s *queryService) load(ctx context.Context) error {
	s.advancing.Lock()
	defer s.advancing.Unlock()
	tracked, err := s.queue.AllAsked(ctx)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tracked = tracked
	return nil
}

// answer runs a step's query on the newest bundle, and tracks it.
func (s *queryService) answer(ctx context.Context, query spec.Question) ([]byte, error) {
	for {
		s.advancing.RLock()
		from := s.current
		s.advancing.RUnlock()
		if from == nil {
			return nil, messages.ErrNoBundle
		}
		// No lock is held here, or a slow query would keep the next bundle waiting.
		found := from.get(ctx, query.Query)
		outdated, err := s.track(ctx, query, from, found)
		if !outdated {
			return found.body, err
		}
	}
}

// track stores the sum of an answer, unless its bundle has been replaced meanwhile.
func (s *queryService) track(ctx context.Context, query spec.Question, from *answers, found answer) (outdated bool, err error) {
	s.advancing.RLock()
	defer s.advancing.RUnlock()
	if from != s.current {
		return true, nil
	}
	if found.err != nil {
		return false, found.err
	}
	s.mu.Lock()
	known := s.tracked[query] == found.sum
	s.mu.Unlock()
	if known {
		return false, nil
	}
	if err := s.queue.PutAsked(ctx, messages.Asked{Question: query, Answer: found.sum}); err != nil {
		return false, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tracked[query] = found.sum
	return false, nil
}

// advance moves on to a bundle, whose specs are wanted and sealed. It returns the
// tracked queries whose steps must run again although their parts are unchanged.
//
// A query that fails, or is not answered in time, counts as having another answer. Its
// step then meets the failure itself, and the rest of the bundle goes ahead.
func (s *queryService) advance(ctx context.Context, bundle answerer, wanted map[spec.Target]*spec.Spec) ([]spec.Question, error) {
	current, tracked := s.replaceBundle(ctx, bundle)
	maps.DeleteFunc(tracked, func(query spec.Question, _ string) bool { return !isInUse(query, wanted[query.Target]) })
	found := recheck(ctx, current, tracked)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	var changed []spec.Question
	for query, sum := range tracked {
		now := found[query.Query]
		if now.err != nil {
			s.log.Warn("cannot answer a step's query; the step runs again",
				"target", query.Target.String(), "integration", query.Step, "error", now.err)
			panics.Log(s.log, now.err)
		}
		if now.err != nil || now.sum != sum {
			changed = append(changed, query)
		}
	}
	return changed, nil
}

// replaceBundle also returns a copy of what was tracked up to then.
func (s *queryService) replaceBundle(ctx context.Context, bundle answerer) (*answers, map[spec.Question]string) {
	s.advancing.Lock()
	defer s.advancing.Unlock()
	if s.current != nil {
		s.current.close()
	}
	s.current = newAnswers(ctx, bundle)
	return s.current, s.copyTracked()
}

// recheck runs each distinct query once. The answers have no bodies.
func recheck(ctx context.Context, from *answers, tracked map[spec.Question]string) map[spec.Query]*answer {
	ctx, cancel := context.WithTimeout(ctx, recheckTimeout)
	defer cancel()
	found := map[spec.Query]*answer{}
	var group errgroup.Group
	group.SetLimit(rechecksAtOnce)
	for query := range tracked {
		if found[query.Query] != nil {
			continue
		}
		result := &answer{}
		found[query.Query] = result
		group.Go(func() error {
			*result = from.get(ctx, query.Query)
			result.body = nil
			return nil
		})
	}
	_ = group.Wait() // The errors are in the answers.
	return found
}

// forget drops the tracked queries of parts that have changed or gone.
func (s *queryService) forget(ctx context.Context, specs map[spec.Target]*messages.StoredSpec) error {
	for query := range s.copyTracked() {
		stored := specs[query.Target]
		if stored != nil && isInUse(query, stored.Spec) {
			continue
		}
		if err := s.queue.DeleteAsked(ctx, query); err != nil {
			return err
		}
		s.mu.Lock()
		delete(s.tracked, query)
		s.mu.Unlock()
	}
	return nil
}

func (s *queryService) copyTracked() map[spec.Question]string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.tracked)
}

// isInUse reports whether a spec, which may be nil, still has the part that made the query.
func isInUse(query spec.Question, s *spec.Spec) bool {
	part := s.Part(query.Step)
	return part != nil && part.Fingerprint == query.Fingerprint
}
