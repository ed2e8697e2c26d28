package producer

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"qfleet/internal/base/panics"
	"qfleet/internal/core/spec"
)

const (
	answerCacheBytes = 64 << 20
	// queryTimeout is as long as a step waits for an answer.
	queryTimeout = 2 * time.Minute
)

// answerer is a bundle.
type answerer interface {
	Answer(context.Context, spec.Query) ([]byte, error)
}

// answer is a query's result, or why there is none.
type answer struct {
	body []byte
	sum  string
	err  error
}

// answers runs queries on one bundle. Equal queries share a run, and its result is cached.
type answers struct {
	bundle answerer
	// running is the context of all runs, so that a caller who gives up fails no other.
	running context.Context
	close   context.CancelFunc
	flights singleflight.Group

	mu          sync.Mutex
	cache       map[spec.Query]answer
	cachedBytes int
}

func newAnswers(ctx context.Context, bundle answerer) *answers {
	a := &answers{bundle: bundle, cache: map[spec.Query]answer{}}
	a.running, a.close = context.WithCancel(ctx)
	return a
}

// get waits for the answer for as long as ctx lasts.
func (a *answers) get(ctx context.Context, query spec.Query) answer {
	if ctx.Err() != nil {
		return answer{err: context.Cause(ctx)}
	}
	flight := a.flights.DoChan(query.Text+"\x00"+query.Variables, func() (any, error) { return a.run(query), nil })
	select {
	case result := <-flight:
		return result.Val.(answer)
	case <-ctx.Done():
		return answer{err: context.Cause(ctx)}
	}
}

func (a *answers) run(query spec.Query) answer {
	a.mu.Lock()
	found, cached := a.cache[query]
	a.mu.Unlock()
	if cached {
		return found
	}
	ctx, cancel := context.WithTimeout(a.running, queryTimeout)
	defer cancel()
	var body []byte
	err := panics.Catch(func() (err error) {
		body, err = a.bundle.Answer(ctx, query)
		return err
	})
	if err != nil {
		return answer{err: err}
	}
	found = answer{body: body, sum: spec.Sum(body)}

	a.mu.Lock()
	defer a.mu.Unlock()
	if a.cachedBytes+len(body) <= answerCacheBytes {
		a.cache[query] = found
		a.cachedBytes += len(body)
	}
	return found
}
