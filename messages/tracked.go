package messages

import (
	"context"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"qfleet/internal/core/spec"
)

// Asked is a tracked query: one that a step has had answered.
type Asked struct {
	spec.Question
	// Answer is the sum of the last answer, and never empty. A bundle that gives
	// another changes the step's fingerprint, so that it runs again.
	Answer string `json:"answer"`
}

const askedKeys = "asked."

func askedKey(q spec.Question) string {
	identity := fmt.Appendf(nil, "%q", []string{q.Step, q.Fingerprint, q.Query.Text, q.Query.Variables})
	return askedKeys + key(q.Target) + "." + spec.Sum(identity)[:32]
}

// PutAsked starts to track a query, or updates its answer.
func (q *Queue) PutAsked(ctx context.Context, a Asked) error {
	return put(ctx, q.meta, askedKey(a.Question), a)
}

// DeleteAsked stops tracking a query.
func (q *Queue) DeleteAsked(ctx context.Context, query spec.Question) error {
	return q.meta.remove(ctx, askedKey(query), 0)
}

// AllAsked returns the sum of the answer to each tracked query. It logs and skips a
// record that it cannot read, which the step replaces when it next runs.
func (q *Queue) AllAsked(ctx context.Context) (map[spec.Question]string, error) {
	all := map[spec.Question]string{}
	err := q.meta.each(ctx, askedKeys+">", func(entry jetstream.KeyValueEntry) error {
		if asked, err := decodeEntry[Asked](entry); err != nil {
			q.log.Warn("skipping a tracked query that cannot be read", "error", err)
		} else {
			all[asked.Question] = asked.Answer
		}
		return nil
	})
	return all, err
}
