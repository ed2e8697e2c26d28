package messages

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"

	"qfleet/internal/base/panics"
)

// SendHint passes a trigger to the other producers: the source may have a new
// bundle. It is not stored, as a producer that starts to lead fetches anyway.
func (q *Queue) SendHint(from string) error { return q.conn.Publish(q.prefix+".hint", []byte(from)) }

// OnHint calls heard for each trigger, until stop is called.
func (q *Queue) OnHint(heard func(from string)) (stop func(), err error) {
	sub, err := q.conn.Subscribe(q.prefix+".hint", func(msg *nats.Msg) { heard(string(msg.Data)) })
	return func() { _ = sub.Unsubscribe() }, err // It fails only if the connection is closed.
}

// AcceptOlder has the leader accept the source's bundle whatever its age, and
// waits until it has.
func (q *Queue) AcceptOlder(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	msg, err := q.conn.RequestWithContext(ctx, q.prefix+".accept-older", nil)
	if errors.Is(err, nats.ErrNoResponders) {
		return errors.New("no producer leads just now")
	}
	if err != nil {
		return fmt.Errorf("asking the leading producer: %w", err)
	}
	failure, err := decode[string]("the producer's answer", msg.Data)
	if failure != "" {
		return errors.New(failure)
	}
	return err
}

// OnAcceptOlder serves AcceptOlder, until stop is called.
func (q *Queue) OnAcceptOlder(accept func() error) (stop func(), err error) {
	sub, err := q.conn.Subscribe(q.prefix+".accept-older", func(msg *nats.Msg) {
		var failure string
		if err := panics.Catch(accept); err != nil {
			panics.Log(q.log, err)
			failure = err.Error()
		}
		data, _ := encode(failure) // A string always can be.
		_ = msg.Respond(data)      // The caller times out.
	})
	return func() { _ = sub.Unsubscribe() }, err // It fails only if the connection is closed.
}
