package executor

import (
	"sync"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"qfleet/internal/bundle/schema"
)

const (
	maxCached       = 512
	maxCachedLength = 64 << 10
)

// prepare picks the operation and reads its variables, or says why it refuses.
func (r *run) prepare(request Request) (*ast.OperationDefinition, gqlerror.List) {
	if request.Query == "" {
		return nil, gqlerror.List{newError(codeRequest, nil, "the query is empty")}
	}
	document, errs := load(r.bundle.Schema, request.Query)
	if errs != nil {
		return nil, errs
	}
	operation := document.Operations.ForName(request.OperationName)
	switch {
	case operation != nil:
		return operation, r.readVariables(operation, request.Variables)
	case request.OperationName == "":
		return nil, gqlerror.List{newError(codeOperation, nil, "the query has several operations; name one")}
	}
	return nil, gqlerror.List{newError(codeOperation, nil, "the query has no operation named %q", request.OperationName)}
}

type documentKey struct {
	schema *schema.Schema
	query  string
}

// documents holds valid queries. Checking one costs more than answering it for one file.
var documents = struct {
	sync.Mutex
	valid map[documentKey]*ast.QueryDocument
}{valid: map[documentKey]*ast.QueryDocument{}}

func load(s *schema.Schema, query string) (*ast.QueryDocument, gqlerror.List) {
	key := documentKey{s, query}
	documents.Lock()
	document := documents.valid[key]
	documents.Unlock()
	if document != nil {
		return document, nil
	}

	document, errs := check(s, query)
	if errs == nil && len(query) <= maxCachedLength {
		documents.Lock()
		defer documents.Unlock()
		if len(documents.valid) == maxCached {
			clear(documents.valid)
		}
		documents.valid[key] = document
	}
	return document, errs
}
