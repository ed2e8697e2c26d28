package py

import (
	"bytes"
	"errors"
	"regexp"
)

// A line that starts so ends a document, even inside a block scalar.
var documentMark = regexp.MustCompile(`(?m)^(?:\x{FEFF})?(---|\.\.\.)(?:[ \t\r]|$)`)

// ParseYAMLStream is ParseYAML for a text with any number of documents.
func ParseYAMLStream(text []byte) (documents []any, _ error) {
	start, line := 0, 0
	take := func(end int) error {
		document, err := ParseYAML(text[start:end])
		if syntax, ok := errors.AsType[*SyntaxError](err); ok {
			syntax.Line += line
		}
		if document != nil {
			documents = append(documents, document)
		}
		start, line = end, line+bytes.Count(text[start:end], []byte("\n"))
		return err
	}
	for _, mark := range documentMark.FindAllSubmatchIndex(text, -1) {
		opens := text[mark[2]] == '-'
		if opens && bytes.HasPrefix(text[start:], []byte("%")) && !documentMark.Match(text[start:mark[0]]) {
			continue // A directive belongs to the document that follows it.
		}
		if err := take(mark[0]); err != nil {
			return nil, err
		}
		if !opens {
			start = mark[3]
		}
	}
	if err := take(len(text)); err != nil {
		return nil, err
	}
	return documents, nil
}
