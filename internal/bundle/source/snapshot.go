package source

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/Khan/genqlient/graphql"

	"qfleet/internal/base/fastjson"
	"qfleet/internal/base/git"
	"qfleet/internal/bundle"
	"qfleet/internal/bundle/executor"
	"qfleet/internal/core/spec"
)

// Snapshot is one bundle. All queries on it see the same data, whatever the
// source does meanwhile. It is safe for concurrent use.
type Snapshot struct {
	// SHA identifies the content and its commit. If a checkout's files are no commit's,
	// Commit is its first 40 digits.
	SHA, Commit string
	// Author and Subject are the commit's, cut to a line's length. Only Git and a clean checkout have them.
	Author, Subject string
	// Time is that of the commit; zero for a checkout, or a bundle that names none.
	Time time.Time
	// Checkout says that it has no order, and is always accepted.
	Checkout bool
	// Dir is the directory of the repository that data/ is in, with slashes. It is empty
	// at the top, and outside Git.
	Dir string

	// committed is Time, but a clean checkout has it too.
	committed time.Time
	// history is set for a Git source.
	history *git.Repository
	// jsonSchemas is nil for a server. As a pointer it keeps a Snapshot comparable, as released.
	jsonSchemas *[]byte

	// One of these is set.
	bundle *bundle.Bundle
	server *server
}

// Bundle returns the files. It is nil for a qontract-server, which only answers queries.
func (s *Snapshot) Bundle() *bundle.Bundle { return s.bundle }

// FromFiles reports whether it is of a checkout or a Git source, whose files no validator has seen.
func (s *Snapshot) FromFiles() bool { return s.Checkout || s.history != nil }

// WithBundle returns a snapshot of the same commit that has other files.
func (s *Snapshot) WithBundle(b *bundle.Bundle) *Snapshot {
	twin := *s
	twin.bundle = b
	return &twin
}

// Request is a GraphQL query.
type Request struct {
	Query, OperationName string
	Variables            map[string]any
}

// Response is the answer to a Request. It marshals as qontract-server's body.
type Response = executor.Response

// adHoc is for queries that anyone may write. A few back references in a
// row ask for more than any producer has memory for.
var adHoc = executor.Options{MaxResponse: 64 << 20}

// Query answers exactly as qontract-server does. A refused query is a Response
// with Errors; the error is for a query that got no answer.
func (s *Snapshot) Query(ctx context.Context, r Request) (*Response, error) {
	return s.execute(ctx, &graphql.Request{Query: r.Query, OpName: r.OperationName, Variables: r.Variables}, adHoc)
}

// Answer returns the data and errors of the answer to a step's query, as JSON.
func (s *Snapshot) Answer(ctx context.Context, query spec.Query) ([]byte, error) {
	request := &graphql.Request{Query: query.Text}
	if query.Variables != "" {
		request.Variables = json.RawMessage(query.Variables)
	}
	response, err := s.execute(ctx, request, adHoc)
	if err != nil {
		return nil, err
	}
	return json.Marshal(Response{Data: response.Data, Errors: response.Errors})
}

func (s *Snapshot) execute(ctx context.Context, r *graphql.Request, o executor.Options) (*Response, error) {
	variables, err := json.Marshal(r.Variables)
	if err != nil {
		return nil, fmt.Errorf("variables: %w", err)
	}
	request := executor.Request{Query: r.Query, OperationName: r.OpName}
	if string(variables) != "null" {
		request.Variables = variables
	}
	if s.server != nil {
		return s.server.query(ctx, s.SHA, request)
	}
	return executor.Execute(ctx, s.bundle, request, o)
}

// Written returns the text of a field of a list item as the datafile has it, for
// a message about something that a query gives as null. A server cannot say.
func (s *Snapshot) Written(datafile, list string, index int, field string) string {
	if s.bundle == nil || s.bundle.Datafiles.Get(datafile) == nil {
		return ""
	}
	items := s.bundle.Datafiles.Get(datafile).Value().Get(list)
	if !items.Is(bundle.List) || index >= len(items.Members) || !items.Members[index].Value.Get(field).Is(bundle.String) {
		return ""
	}
	return items.Members[index].Value.Get(field).Text
}

// Client returns a client for generated queries, which never gives partial
// data: if the answer has any errors, they are returned as a gqlerror.List, perhaps
// in a *SchemaError, and nothing is decoded. Except from a server, a dangling $ref
// is such an error.
func (s *Snapshot) Client() graphql.Client { return client{s} }

type client struct{ snapshot *Snapshot }

func (c client) MakeRequest(ctx context.Context, request *graphql.Request, into *graphql.Response) error {
	response, err := c.snapshot.execute(ctx, request, executor.Options{Strict: true})
	if err != nil {
		return err
	}
	var extensions struct{ Schemas []string }
	if json.Unmarshal(response.Extensions, &extensions) == nil && !response.Irregular {
		into.Extensions = map[string]any{"schemas": extensions.Schemas}
	} else {
		into.Extensions = nil
	}
	if len(response.Errors) > 0 {
		return typedErrors(response.Errors)
	}
	if c.snapshot.server != nil && !hasData(response.Data) {
		return fmt.Errorf("%s: the answer to %s has neither data nor errors", c.snapshot.server.base, request.OpName)
	}
	return fastjson.Unmarshal(response.Data, into.Data)
}

// SchemasMet lists the $schemas of the files that an answer of Client came from.
// It reports false if that is not known, or if a file stood in for another type.
func SchemasMet(response *graphql.Response) ([]string, bool) {
	schemas, known := response.Extensions["schemas"].([]string)
	return schemas, known
}

// hasData reports whether there are root fields and none is null. A root list
// is null only beside an error; otherwise it would decode as "nothing wanted".
func hasData(data json.RawMessage) bool {
	var roots map[string]*ignored
	if json.Unmarshal(data, &roots) != nil {
		return false
	}
	for _, root := range roots {
		if root == nil {
			return false
		}
	}
	return len(roots) > 0
}

// ignored takes any JSON, without the copy that a RawMessage makes.
type ignored struct{}

func (*ignored) UnmarshalJSON([]byte) error { return nil }

func parseTimestamp(text string) (time.Time, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return time.Time{}, nil
	}
	seconds, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return time.Time{}, errors.New("the commit's timestamp is not in Unix seconds")
	}
	return time.Unix(seconds, 0).UTC(), nil
}
