package messages

import (
	"context"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"qfleet/internal/core/spec"
)

// Asked is a question that was answered, with the sum of the answer.
type Asked struct {
	spec.Question
	Answer string `json:"answer"`
}

const askedKeys = "asked."

func askedKey(q spec.Question) string {
	return askedKeys + key(q.Target) + "." + spec.Sum(fmt.Appendf(nil, "%q", []string{q.Step, q.Fingerprint, q.Query.Text, q.Query.Variables}))[:32]
}

// PutAsked remembers a question.
func (q *Queue) PutAsked(ctx context.Context, a Asked) error {
	return put(ctx, q.meta, askedKey(a.Question), a)
}

// DeleteAsked forgets a question.
func (q *Queue) DeleteAsked(ctx context.Context, question spec.Question) error {
	return q.meta.remove(ctx, askedKey(question), 0)
}

// AllAsked returns the sum of the answer to each remembered question.
func (q *Queue) AllAsked(ctx context.Context) (map[spec.Question]string, error) {
	all := map[spec.Question]string{}
	return all, q.meta.each(ctx, askedKeys+">", func(entry jetstream.KeyValueEntry) error {
		asked, err := decodeEntry[Asked](entry)
		all[asked.Question] = asked.Answer
		return err
	})
}
