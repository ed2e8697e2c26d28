package diagnostic

// Code names the check that found a fault. Users' scripts rely on the values.
type Code string

// These are found when a file is read.
const (
	// Unreadable is a file that is not in the bundle, as it does not parse or cannot be opened.
	Unreadable Code = "unreadable"
	// Empty is a datafile with nothing in it, not even a comment.
	Empty Code = "empty"
	// Skipped is a file or directory that looks as if it were meant to be read.
	Skipped      Code = "skipped"
	DuplicateKey Code = "duplicate-key"
)

// These need only the datafile itself.
const (
	UnknownSchema Code = "unknown-schema"
	UnknownField  Code = "unknown-field"
	UnknownValue  Code = "unknown-value"
	MissingField  Code = "missing-field"
	WrongType     Code = "wrong-type"
	// Schema is any other way to fail a JSON Schema.
	Schema Code = "schema"
	// Unchecked is a file on which a check itself has failed.
	Unchecked Code = "unchecked"
)

// These depend on other files too.
const (
	DanglingRef     Code = "dangling-ref"
	WrongRef        Code = "wrong-ref"
	MissingResource Code = "missing-resource"
	DuplicateName   Code = "duplicate-name"
)

// SpansFiles reports whether such a fault can come or go while its file stays the same.
func (c Code) SpansFiles() bool {
	return c == DanglingRef || c == WrongRef || c == MissingResource || c == DuplicateName
}
