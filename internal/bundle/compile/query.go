package compile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/Khan/genqlient/graphql"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"qfleet/internal/bundle/queries"
	"qfleet/internal/core/fault"
)

// qontract-server takes 100 KB in a request.
const pathBytesPerQuery = 60_000

// Query reads the files of one root as values of T.
type Query[T any] struct {
	root      *Root
	run       func(context.Context, graphql.Client, queries.Filter) ([]T, error)
	path      func(*T) string
	resources func(*T) []string
}

// NewQuery wraps a generated query and the getter of its root list.
func NewQuery[R, T any, P datafile[T]](root *Root, run func(context.Context, graphql.Client, queries.Filter) (R, error), items func(R) []T) *Query[T] {
	return &Query[T]{
		root: root,
		path: func(item *T) string { return P(item).GetPath() },
		run: func(ctx context.Context, client graphql.Client, filter queries.Filter) ([]T, error) {
			reply, err := run(ctx, client, filter)
			if err != nil {
				return nil, err
			}
			if items(reply) == nil {
				return nil, errors.New("the reply has no list") // An empty one is [].
			}
			return items(reply), nil
		},
	}
}

// Using tells which resources an item has read, with MissingResource for any that
// does not exist. Without it, a change to any resource has all items read again.
func (q *Query[T]) Using(resources func(*T) []string) *Query[T] {
	q.resources = resources
	return q
}

// answer is a query's result: each file is either an item or broken.
type answer[T any] struct {
	items  []T
	broken map[string]error
	// index has the items by path, if they are for looking up.
	index map[string]*T
}

// all reads every file of the root. It fails only if the trouble is no single
// file's: a broken connection, or a schema that lacks a field. It may leave out
// the files for which skip, unless nil, is true.
func (q *Query[T]) all(ctx context.Context, client, lister graphql.Client, skip func(path string) bool) (*answer[T], error) {
	items, err := q.run(ctx, client, nil)
	result := &answer[T]{items: items, broken: map[string]error{}}
	if fileErrors(err) == nil {
		return result, err
	}
	paths, err := q.root.paths(ctx, lister)
	if err != nil {
		return nil, err
	}
	if skip != nil {
		paths = slices.DeleteFunc(paths, skip)
	}
	return result, q.narrow(ctx, client, paths, result)
}

// narrow reads some files. One bad file nulls a whole list, so after an error
// it reads that file alone, and those on either side of it.
func (q *Query[T]) narrow(ctx context.Context, client graphql.Client, paths []string, into *answer[T]) error {
	if len(paths) == 0 {
		return nil
	}
	split := len(paths) / 2
	fitsInQuery := len(strings.Join(paths, `","`)) <= pathBytesPerQuery
	if fitsInQuery || len(paths) == 1 {
		items, err := q.run(ctx, client, queries.Filter{"path": map[string][]string{"in": paths}})
		errs := fileErrors(err)
		switch {
		case err == nil && len(items) != len(paths):
			return fmt.Errorf("asked for %d files, starting with %s, and got %d", len(paths), paths[0], len(items))
		case errs == nil:
			into.items = append(into.items, items...)
			return err
		case len(paths) == 1:
			into.broken[paths[0]] = newFileError(paths[0], errs[0])
			return nil
		}
		if index, ok := errs[0].Path[1].(ast.PathIndex); ok && int(index) < len(paths) {
			split = int(index)
		}
	}
	// The rest is halved, or each of many broken files would cost a query for all after it.
	rest := paths[split+1:]
	for _, some := range [][]string{paths[:split], paths[split : split+1], rest[:len(rest)/2], rest[len(rest)/2:]} {
		if err := q.narrow(ctx, client, some, into); err != nil {
			return err
		}
	}
	return nil
}

// fileErrors returns err's GraphQL errors if each of them lies within an item
// of the root list, and nil otherwise.
func fileErrors(err error) gqlerror.List {
	list, _ := errors.AsType[gqlerror.List](err)
	isOutsideItems := func(e *gqlerror.Error) bool { return len(e.Path) < 2 }
	if len(list) == 0 || slices.ContainsFunc(list, isOutsideItems) {
		return nil
	}
	return list
}

// fileError is a GraphQL error within one datafile.
type fileError struct {
	path string
	// field is the way to the error from the top of the file; empty for the file itself.
	field   string
	message string
	// cause is known only for the errors of the built-in executor.
	cause error
}

func newFileError(path string, err *gqlerror.Error) error {
	return &fileError{path: path, field: err.Path[2:].String(), message: err.Message, cause: err.Err}
}

func (e *fileError) Unwrap() error { return e.cause }

// Error adds the file and the field, unless the message starts with a file of its own.
// The executor's messages do; qontract-server's do not.
func (e *fileError) Error() string {
	switch {
	case strings.HasPrefix(e.message, e.path+": "):
		return e.message
	case e.field == "" || strings.HasPrefix(e.message, "/"):
		return e.path + ": " + e.message
	}
	return e.path + ": " + e.field + ": " + e.message
}

// oneLine puts GraphQL errors on one line, and marks them as the bundle's own fault.
func oneLine(err error) error {
	var list gqlerror.List
	if !errors.As(err, &list) || len(list) == 0 {
		return err
	}
	if len(list) > 1 {
		return fault.Permanentf("%s (and %d more)", list[0].Message, len(list)-1)
	}
	return fault.Permanentf("%s", list[0].Message)
}
