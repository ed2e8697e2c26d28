package executor

import (
	"fmt"
	"slices"
	"sync"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
	"github.com/vektah/gqlparser/v2/parser"
	"github.com/vektah/gqlparser/v2/validator"
	"github.com/vektah/gqlparser/v2/validator/rules"

	"qfleet/internal/schema"
)

const (
	maxDepth        = 64 // of nested fields; the deepest real queries have about 15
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

func check(s *schema.Schema, query string) (*ast.QueryDocument, gqlerror.List) {
	document, err := parser.ParseQuery(&ast.Source{Input: query})
	if err != nil {
		return nil, withCode(codeSyntax, gqlerror.List{gqlerror.WrapIfUnwrapped(err)})
	}
	if len(document.Operations)+len(document.Fragments) == 0 {
		return nil, gqlerror.List{newError(codeSyntax, nil, "the query is empty")}
	}
	checks := rules.NewDefaultRules()
	checks.RemoveRule(rules.KnownRootTypeRule.Name) // a mutation fails only when it is run
	if errs := validator.ValidateWithRules(s.AST, document, checks); len(errs) > 0 {
		return nil, withCode(codeValidation, errs)
	}
	fragments := map[string]int{}
	for _, operation := range document.Operations {
		if depth(operation.SelectionSet, fragments) > maxDepth {
			return nil, gqlerror.List{newError(codeValidation, operation.Position, "the query is more than %d fields deep", maxDepth)}
		}
	}
	return document, nil
}

// withCode labels errors, and drops repeats: gqlparser reports a fault in a
// fragment once more for each operation that uses it.
func withCode(code string, errs gqlerror.List) gqlerror.List {
	seen := map[string]bool{}
	return slices.DeleteFunc(errs, func(err *gqlerror.Error) bool {
		err.Extensions = map[string]any{"code": code}
		key := fmt.Sprint(err.Message, err.Locations)
		repeat := seen[key]
		seen[key] = true
		return repeat
	})
}

// depth counts nested fields. fragments remembers the depth of those seen.
func depth(set ast.SelectionSet, fragments map[string]int) int {
	deepest := 0
	for _, item := range set {
		switch item := item.(type) {
		case *ast.Field:
			deepest = max(deepest, 1+depth(item.SelectionSet, fragments))
		case *ast.InlineFragment:
			deepest = max(deepest, depth(item.SelectionSet, fragments))
		case *ast.FragmentSpread:
			if fragments[item.Name] == 0 {
				fragments[item.Name] = depth(item.Definition.SelectionSet, fragments)
			}
			deepest = max(deepest, fragments[item.Name])
		}
	}
	return deepest
}
