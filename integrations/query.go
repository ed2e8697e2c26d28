package integrations

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/Khan/genqlient/graphql"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
)

// query returns the data that the newest bundle gives for a query. The query is
// tracked: the step runs again when a later bundle gives other data.
func (s *Step) query(ctx context.Context, query spec.Query) (json.RawMessage, error) {
	key := trackedQuery{step: s.part.Step(), query: query}
	if data, ok := s.run.answers[key]; ok {
		return data, nil
	}
	// The query travels through NATS, and is stored there.
	if slices.ContainsFunc(s.read.Within(query.Text+query.Variables), s.isSecret) {
		return nil, fault.Permanentf("a query must not contain a secret's value")
	}
	body, err := s.run.env.Ask(ctx, spec.Question{Target: s.Target, Step: s.part.Step(), Fingerprint: s.part.Fingerprint, Query: query})
	if err != nil {
		return nil, err
	}
	var answer struct {
		Data   json.RawMessage `json:"data"`
		Errors gqlerror.List   `json:"errors"`
	}
	if err := json.Unmarshal(body, &answer); err != nil {
		return nil, err
	}
	switch {
	case len(answer.Errors) > 0:
		return nil, fault.Permanentf("query: %s", answer.Errors[0].Message)
	case len(answer.Data) == 0 || string(answer.Data) == "null":
		return nil, errors.New("query: the answer has no data")
	}
	s.run.answers[key] = answer.Data
	return answer.Data, nil
}

// isSecret is false for a value that the bundle has too, such as a database that
// bears its namespace's name.
func (s *Step) isSecret(value string) bool {
	if strings.Contains(s.Target.String(), value) {
		return false
	}
	for _, fragment := range s.part.Pieces {
		if bytes.Contains(fragment.Data, []byte(value)) {
			return false
		}
	}
	for _, answer := range s.run.answers {
		if bytes.Contains(answer, []byte(value)) {
			return false
		}
	}
	return true
}

type trackedQuery struct {
	step  string
	query spec.Query
}

// GraphQL is a client for generated queries, which are tracked like those of templates.
func (s *Step) GraphQL() graphql.Client { return queryClient{s} }

type queryClient struct{ step *Step }

func (c queryClient) MakeRequest(ctx context.Context, request *graphql.Request, into *graphql.Response) error {
	query := spec.Query{Text: request.Query}
	if request.Variables != nil {
		variables, err := json.Marshal(request.Variables)
		if err != nil {
			return err
		}
		query.Variables = string(variables)
	}
	data, err := c.step.query(ctx, query)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into.Data)
}
