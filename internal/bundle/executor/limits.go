package executor

import (
	"fmt"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
)

const (
	// maxLength is what qontract-server takes as a whole request.
	maxLength = 102_400
	// maxSelections is needed because validation compares fields of one name, and
	// fragments, in pairs. The integrations' largest query has about 300.
	maxSelections = 2000
	// maxFilterSteps stops a filter that goes round a cycle of references. It
	// writes nothing, so the bound on the answer would not.
	maxFilterSteps = 5_000_000
)

var errFilterTooSlow = fmt.Errorf("the filters follow more than %d references; narrow the query", maxFilterSteps)

func checkLength(query string) gqlerror.List {
	if len(query) > maxLength {
		return gqlerror.List{newError(codeRequest, nil, "the query is longer than %d bytes", maxLength)}
	}
	return nil
}

func checkSelections(document *ast.QueryDocument) (errs gqlerror.List) {
	count := 0
	var walk func(ast.SelectionSet)
	walk = func(set ast.SelectionSet) {
		for _, item := range set {
			count++
			if count == maxSelections+1 {
				errs = append(errs, newError(codeValidation, item.GetPosition(), "the query has more than %d fields and fragments", maxSelections))
			}
			switch item := item.(type) {
			case *ast.Field:
				walk(item.SelectionSet)
			case *ast.InlineFragment:
				walk(item.SelectionSet)
			}
		}
	}
	for _, operation := range document.Operations {
		walk(operation.SelectionSet)
	}
	for _, fragment := range document.Fragments {
		walk(fragment.SelectionSet)
	}
	return errs
}

// mayFollow counts a reference that a filter follows, and reports whether the run may go on.
func (r *run) mayFollow() bool {
	r.followed++
	if r.followed > maxFilterSteps {
		r.stop(errFilterTooSlow)
	}
	return r.alive()
}

// stop ends the run for passing a limit, and notes the field that it was at.
func (r *run) stop(cause error) {
	if r.stopped != nil {
		return
	}
	r.stopped = cause
	for _, s := range r.path {
		if s.field != nil {
			r.stoppedAt = s.field.node.Position
		}
	}
}
