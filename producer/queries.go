package producer

import (
	"context"
	"maps"
	"sync"

	"golang.org/x/sync/singleflight"

	"qfleet/internal/bundle/source"
	"qfleet/internal/core/spec"
	"qfleet/messages"
)

const answerCacheBytes = 64 << 20

// queryService answers the queries of steps, which hold no bundle, and finds the
// steps for which a new bundle has other answers.
type queryService struct {
	queue *messages.Queue

	// turn is held for reading while a question is answered and remembered, so
	// that no answer from an old bundle is missed by the move to a new one.
	turn     sync.RWMutex
	snapshot *source.Snapshot
	flights  singleflight.Group

	mu     sync.Mutex
	asked  map[spec.Question]string
	cache  map[spec.Query]answer
	cached int
}

type answer struct {
	body []byte
	sum  string
}

func (o *queryService) load(ctx context.Context) (err error) {
	o.turn.Lock()
	defer o.turn.Unlock()
	asked, err := o.queue.AllAsked(ctx)
	if err == nil {
		o.asked = asked
	}
	return err
}

func (o *queryService) answer(ctx context.Context, question spec.Question) ([]byte, error) {
	o.turn.RLock()
	defer o.turn.RUnlock()
	if o.snapshot == nil {
		return nil, messages.ErrNoBundle
	}
	found, err := o.run(ctx, question.Query)
	if err != nil {
		return nil, err
	}
	o.mu.Lock()
	before := o.asked[question]
	o.mu.Unlock()
	if before == found.sum {
		return found.body, nil
	}
	if err := o.queue.PutAsked(ctx, messages.Asked{Question: question, Answer: found.sum}); err != nil {
		return nil, err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.asked[question] = found.sum
	return found.body, nil
}

func (o *queryService) run(ctx context.Context, query spec.Query) (answer, error) {
	result, err, _ := o.flights.Do(query.Text+"\x00"+query.Variables, func() (any, error) {
		o.mu.Lock()
		found, ok := o.cache[query]
		o.mu.Unlock()
		if ok {
			return found, nil
		}
		body, err := o.snapshot.Answer(ctx, query)
		if err != nil {
			return answer{}, err
		}
		found = answer{body: body, sum: spec.Sum(body)}
		o.mu.Lock()
		defer o.mu.Unlock()
		if o.cached+len(body) <= answerCacheBytes {
			o.cache[query], o.cached = found, o.cached+len(body)
		}
		return found, nil
	})
	return result.(answer), err
}

// advance moves on to a bundle. It changes each part of wanted that has asked
// a question to which this bundle gives another answer, so that it runs again.
func (o *queryService) advance(ctx context.Context, snapshot *source.Snapshot, previous, wanted map[spec.Target]*spec.Spec) error {
	o.turn.Lock()
	defer o.turn.Unlock()
	o.snapshot, o.cache, o.cached = snapshot, map[spec.Query]answer{}, 0
	for question, sum := range o.asked {
		old, part := previous[question.Target].Part(question.Step), wanted[question.Target].Part(question.Step)
		if old == nil || part == nil || old.Fingerprint != question.Fingerprint {
			continue
		}
		found, err := o.run(ctx, question.Query)
		if err != nil {
			return err
		}
		if found.sum != sum {
			wanted[question.Target] = wanted[question.Target].Clone() // It may be the previous one.
			wanted[question.Target].Part(question.Step).Answers = old.Answers + 1
		}
	}
	return nil
}

// forget drops the questions of parts that have changed or gone.
func (o *queryService) forget(ctx context.Context, specs map[spec.Target]*messages.StoredSpec) error {
	o.mu.Lock()
	asked := maps.Clone(o.asked)
	o.mu.Unlock()
	for question := range asked {
		if stored := specs[question.Target]; stored != nil {
			if part := stored.Part(question.Step); part != nil && part.Fingerprint == question.Fingerprint {
				continue
			}
		}
		if err := o.queue.DeleteAsked(ctx, question); err != nil {
			return err
		}
		o.mu.Lock()
		delete(o.asked, question)
		o.mu.Unlock()
	}
	return nil
}
