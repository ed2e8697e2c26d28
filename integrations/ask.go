package integrations

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/Khan/genqlient/graphql"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
)

// ask returns the data that the newest bundle gives for a query. The step runs
// again when a later bundle gives other data.
func (s *Step) ask(ctx context.Context, query spec.Query) (json.RawMessage, error) {
	if data, ok := s.run.answers[asked{s.part.Step(), query}]; ok {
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
	switch err := json.Unmarshal(body, &answer); {
	case err != nil:
		return nil, err
	case len(answer.Errors) > 0:
		return nil, fault.Permanentf("query: %s", answer.Errors[0].Message)
	case len(answer.Data) == 0 || string(answer.Data) == "null":
		return nil, errors.New("query: the answer has no data")
	}
	s.run.answers[asked{s.part.Step(), query}] = answer.Data
	return answer.Data, nil
}

// isSecret is false for a value that the bundle has too, such as a database that
// bears its namespace's name.
func (s *Step) isSecret(value string) bool {
	has := func(text []byte) bool { return bytes.Contains(text, []byte(value)) }
	return !strings.Contains(s.Target.String(), value) &&
		!slices.ContainsFunc(s.part.Pieces, func(piece spec.Piece) bool { return has(piece.Data) }) &&
		!slices.ContainsFunc(slices.Collect(maps.Values(s.run.answers)), func(answer json.RawMessage) bool { return has(answer) })
}

type asked struct {
	step  string
	query spec.Query
}

// GraphQL is Ask, for generated queries.
func (s *Step) GraphQL() graphql.Client { return asker{s} }

type asker struct{ step *Step }

func (a asker) MakeRequest(ctx context.Context, request *graphql.Request, into *graphql.Response) error {
	query := spec.Query{Text: request.Query}
	if request.Variables != nil {
		variables, err := json.Marshal(request.Variables)
		if err != nil {
			return err
		}
		query.Variables = string(variables)
	}
	data, err := a.step.ask(ctx, query)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into.Data)
}
