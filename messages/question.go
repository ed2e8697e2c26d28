package messages

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
)

// A qontract-server can take this long over a query.
const answerTimeout = 2 * time.Minute

// ErrNoBundle is for a producer that has no bundle to answer from yet.
var ErrNoBundle = errors.New("no producer has a bundle to answer the step's query from")

// An answer is as many of these as it takes. An empty one with More set says
// that the producer is alive, and still working on it.
type answerChunk struct {
	Data  []byte `json:"data,omitempty"`
	More  bool   `json:"more,omitempty"`
	Error string `json:"error,omitempty"`
	// Length is that of the whole answer, on its last chunk.
	Length int `json:"length,omitempty"`
}

// Ask has the leading producer answer a query. That there is none is a reason
// to wait, and no failure of the step.
func (q *Queue) Ask(ctx context.Context, question spec.Question) ([]byte, error) {
	data, err := encode(question)
	if err != nil {
		return nil, err
	}
	inbox, err := q.conn.SubscribeSync(q.conn.NewInbox())
	if err != nil {
		return nil, err
	}
	defer inbox.Unsubscribe() //nolint:errcheck // It fails only if the connection is closed.
	if err := errors.Join(inbox.SetPendingLimits(-1, -1), q.conn.PublishRequest(q.prefix+".ask", inbox.Subject, data)); err != nil {
		return nil, fmt.Errorf("asking the producer: %w", err)
	}
	var answer []byte
	for {
		wait, cancel := withTimeout(ctx)
		msg, err := inbox.NextMsgWithContext(wait)
		cancel()
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		} else if err != nil {
			return nil, fault.Mark(fault.Waiting, ErrNoBundle)
		}
		chunk, err := decode[answerChunk]("the producer's answer", msg.Data)
		switch answer = append(answer, chunk.Data...); {
		case err != nil:
			return nil, err
		case chunk.Error == ErrNoBundle.Error():
			return nil, fault.Mark(fault.Waiting, ErrNoBundle)
		case chunk.Error != "":
			return nil, fmt.Errorf("the producer cannot answer: %s", chunk.Error)
		case chunk.More:
		case len(answer) != chunk.Length:
			return nil, errors.New("a part of the producer's answer was lost")
		default:
			return answer, nil
		}
	}
}

// Answer serves questions, each in a goroutine of its own, until stop is called.
func (q *Queue) Answer(ctx context.Context, answer func(context.Context, spec.Question) ([]byte, error)) (stop func(), _ error) {
	ctx, cancel := context.WithCancel(ctx)
	var mu sync.Mutex // Keeps Go from being called during Wait.
	var serving sync.WaitGroup
	sub, err := q.conn.QueueSubscribe(q.prefix+".ask", "producers", func(msg *nats.Msg) {
		mu.Lock()
		defer mu.Unlock()
		if ctx.Err() == nil {
			serving.Go(func() { serve(ctx, msg, answer) })
		}
	})
	return func() {
		_ = sub.Unsubscribe() // It fails only if the connection is closed.
		mu.Lock()
		cancel()
		mu.Unlock()
		serving.Wait()
	}, err
}

func serve(leading context.Context, msg *nats.Msg, answer func(context.Context, spec.Question) ([]byte, error)) {
	send := func(chunk answerChunk) {
		if data, err := encode(chunk); err == nil {
			_ = msg.Respond(data) // The worker gives up, and asks again later.
		}
	}
	ctx, cancel := context.WithTimeout(leading, answerTimeout)
	defer cancel()
	var body []byte
	question, err := decode[spec.Question]("the question", msg.Data)
	if err == nil {
		done := make(chan struct{})
		go func() { defer close(done); body, err = answer(ctx, question) }()
		for ticks, working := time.Tick(callTimeout/4), true; working; {
			select {
			case <-ticks:
				send(answerChunk{More: true})
			case <-done:
				working = false
			}
		}
	}
	if err != nil && leading.Err() != nil {
		err = ErrNoBundle
	}
	if err != nil {
		send(answerChunk{Error: err.Error()})
		return
	}
	rest := body
	for ; len(rest) > chunkSize; rest = rest[chunkSize:] {
		send(answerChunk{Data: rest[:chunkSize], More: true})
	}
	send(answerChunk{Data: rest, Length: len(body)})
}
