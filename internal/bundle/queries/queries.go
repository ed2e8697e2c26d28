// Package queries holds qfleet's GraphQL queries, and the code that genqlient
// makes of them. A query over a root list calls it "items", selects "path" and
// takes a $filter, so that it can be narrowed to some files.
package queries

//go:generate go tool genqlient

// Filter is the filter argument of a root list. Nil keeps every file.
type Filter = map[string]any

// Value is what p points at, or the zero value for null.
func Value[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}

// Nullable is what p points at, or nil for null.
func Nullable[T any](p *T) any {
	if p == nil {
		return nil
	}
	return *p
}
