package py

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"
)

// SyntaxError says why a text cannot be read. It never quotes the text, which
// may be secret. Line and Column count from 1.
type SyntaxError struct {
	Line, Column int
	Problem      string
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Problem)
}

// InFile puts a file's path before an error, as PATH:LINE:COLUMN for a *SyntaxError.
func InFile(path string, err error) error {
	if syntax, ok := errors.AsType[*SyntaxError](err); ok {
		return fmt.Errorf("%s:%d:%d: %s", path, syntax.Line, syntax.Column, syntax.Problem)
	}
	return fmt.Errorf("%s: %w", path, err)
}

// errorAt reports a problem at a byte offset of text.
func errorAt(text []byte, offset int, problem string) *SyntaxError {
	before := text[:min(offset, len(text))]
	return &SyntaxError{
		Line:    1 + countLineBreaks(before),
		Column:  1 + utf8.RuneCount(before[bytes.LastIndexAny(before, "\r\n")+1:]),
		Problem: problem,
	}
}

// countLineBreaks counts LF, CRLF and a lone CR as one each.
func countLineBreaks(text []byte) int {
	return bytes.Count(text, []byte("\n")) + bytes.Count(text, []byte("\r")) - bytes.Count(text, []byte("\r\n"))
}
