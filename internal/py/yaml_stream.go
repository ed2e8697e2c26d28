package py

import (
	"errors"
	"regexp"
)

var (
	// A line that starts so, with a blank next, ends a document even inside a block scalar.
	documentMark = regexp.MustCompile(`(?:\A|[\r\n])(\x{FEFF}?(?:---|\.\.\.))`)
	directives   = regexp.MustCompile(`\A(?:[ \t]*(?:#[^\r\n]*)?[\r\n])*%`)
)

// ParseYAMLStream is ParseYAML for a file with any number of documents, in an
// encoding of DecodeFile. It leaves out the empty ones.
func ParseYAMLStream(file []byte) (documents []any, _ error) {
	text, err := DecodeFile(file)
	if err != nil {
		return nil, err
	}
	start, b := 0, builder{pure: true}
	take := func(end int) error {
		document, err := b.parse(text[start:end])
		if syntax, ok := errors.AsType[*SyntaxError](err); ok {
			syntax.Line += countLineBreaks(text[:start])
		}
		if document != nil {
			documents = append(documents, document)
		}
		start = end
		return err
	}
	opened := false
	for _, mark := range documentMark.FindAllSubmatchIndex(text, -1) {
		from, to := mark[2], mark[3]
		if to < len(text) && !isBlank(text[to]) {
			continue
		}
		opens, first := text[to-1] == '-', !opened
		opened = opens
		if opens && first && directives.Match(text[start:from]) {
			continue // A directive belongs to the document that follows it.
		}
		if err := take(from); err != nil {
			return nil, err
		}
		if !opens {
			start = to
		}
	}
	if err := take(len(text)); err != nil {
		return nil, err
	}
	return documents, nil
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' || c == '\r' || c == '\n' }
