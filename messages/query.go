package messages

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"qfleet/internal/base/panics"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
)

// A qontract-server can take this long over a query.
const answerTimeout = 2 * time.Minute

// ErrNoBundle is for a producer that has no bundle to answer from yet.
var ErrNoBundle = errors.New("no producer has a bundle to answer the step's query from")

// answerChunk is one of the messages that make up the answer to a step's query.
type answerChunk struct {
	Data []byte `json:"data,omitempty"`
	// More is set on all chunks but the last. With no Data it says that the producer
	// is alive, and still working on the query.
	More bool `json:"more,omitempty"`
	// Error is the message of a failure, which ends the answer. Empty if there is none.
	Error string `json:"error,omitempty"`
	// Length is that of the whole answer, on its last chunk. It shows up a lost chunk.
	Length int `json:"length,omitempty"`
	// Code says whether the step waits or fails after an Error. It is empty without an
	// Error, and from a producer of a release that had no codes.
	Code answerCode `json:"code,omitempty"`
}

type answerCode string

const (
	answerNoBundle answerCode = "NoBundle"
	answerFailed   answerCode = "Failed"
)

// noBundleBeforeCodes is how releases without codes say answerNoBundle, and all that
// their workers understand. It must not be reworded.
const noBundleBeforeCodes = "no producer has a bundle to answer the step's query from"

func failureChunk(err error) answerChunk {
	if errors.Is(err, ErrNoBundle) {
		return answerChunk{Error: noBundleBeforeCodes, Code: answerNoBundle}
	}
	return answerChunk{Error: err.Error(), Code: answerFailed}
}

// failure is the reverse of failureChunk. It is nil for other chunks.
func (c answerChunk) failure() error {
	if c.Code == "" && c.Error == noBundleBeforeCodes {
		c.Code = answerNoBundle
	}
	switch {
	case c.Code == answerNoBundle:
		return fault.Mark(fault.Waiting, ErrNoBundle)
	case c.Code != "" || c.Error != "":
		return fmt.Errorf("the producer cannot answer: %s", c.Error)
	}
	return nil
}

// Ask has the leading producer answer a step's query, and track it. That there is
// no leader is a reason to wait, and no failure of the step.
func (q *Queue) Ask(ctx context.Context, query spec.Question) ([]byte, error) {
	data, err := encode(query)
	if err != nil {
		return nil, err
	}
	inbox, err := q.conn.SubscribeSync(q.conn.NewInbox())
	if err != nil {
		return nil, err
	}
	defer inbox.Unsubscribe() //nolint:errcheck // It fails only if the connection is closed.
	if err := inbox.SetPendingLimits(-1, -1); err != nil {
		return nil, fmt.Errorf("asking the producer: %w", err)
	}
	if err := q.conn.PublishRequest(q.prefix+".ask", inbox.Subject, data); err != nil {
		return nil, fmt.Errorf("asking the producer: %w", err)
	}
	var answer []byte
	for {
		chunk, err := nextChunk(ctx, inbox)
		if err != nil {
			return nil, err
		}
		answer = append(answer, chunk.Data...)
		if chunk.More {
			continue
		}
		if len(answer) != chunk.Length {
			return nil, errors.New("a part of the producer's answer was lost")
		}
		return answer, nil
	}
}

func nextChunk(ctx context.Context, inbox *nats.Subscription) (answerChunk, error) {
	wait, cancel := withTimeout(ctx)
	defer cancel()
	msg, err := inbox.NextMsgWithContext(wait)
	if ctx.Err() != nil {
		return answerChunk{}, context.Cause(ctx)
	}
	if err != nil {
		return answerChunk{}, fault.Mark(fault.Waiting, ErrNoBundle)
	}
	chunk, err := decode[answerChunk]("the producer's answer", msg.Data)
	if err != nil {
		return answerChunk{}, err
	}
	return chunk, chunk.failure()
}

// Answer serves steps' queries, each in a goroutine of its own, until stop is called.
// A panic in answer fails that query alone.
func (q *Queue) Answer(ctx context.Context, answer func(context.Context, spec.Question) ([]byte, error)) (stop func(), _ error) {
	ctx, cancel := context.WithCancel(ctx)
	var mu sync.Mutex // Keeps Go from being called during Wait.
	var serving sync.WaitGroup
	sub, err := q.conn.QueueSubscribe(q.prefix+".ask", "producers", func(msg *nats.Msg) {
		mu.Lock()
		defer mu.Unlock()
		if ctx.Err() == nil {
			serving.Go(func() { q.serveQuery(ctx, msg, answer) })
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

func (q *Queue) serveQuery(leading context.Context, request *nats.Msg, answer func(context.Context, spec.Question) ([]byte, error)) {
	ctx, cancel := context.WithTimeout(leading, answerTimeout)
	defer cancel()
	var body []byte
	err := withHeartbeats(request, func() error {
		query, err := decode[spec.Question]("the question", request.Data)
		if err != nil {
			return err
		}
		body, err = answer(ctx, query)
		return err
	})
	panics.Log(q.log, err)
	switch {
	case err == nil:
		sendAnswer(request, body)
	case leading.Err() != nil:
		sendChunk(request, failureChunk(ErrNoBundle))
	default:
		sendChunk(request, failureChunk(err))
	}
}

// withHeartbeats calls work, and meanwhile tells the worker to go on waiting.
func withHeartbeats(request *nats.Msg, work func() error) error {
	done := make(chan error, 1)
	go func() { done <- panics.Catch(work) }()
	ticks := time.Tick(callTimeout / 4)
	for {
		select {
		case <-ticks:
			sendChunk(request, answerChunk{More: true})
		case err := <-done:
			return err
		}
	}
}

func sendAnswer(request *nats.Msg, body []byte) {
	rest := body
	for len(rest) > chunkSize {
		sendChunk(request, answerChunk{Data: rest[:chunkSize], More: true})
		rest = rest[chunkSize:]
	}
	sendChunk(request, answerChunk{Data: rest, Length: len(body)})
}

func sendChunk(request *nats.Msg, chunk answerChunk) {
	if data, err := encode(chunk); err == nil {
		_ = request.Respond(data) // The worker gives up, and asks again later.
	}
}
