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

// ParseManifest is ParseYAML for a Kubernetes object. It also accepts what kubectl does:
// a lone '=', tabs between tokens, an anchor name that is used again, and empty documents
// around the one that counts.
func ParseManifest(text []byte) (any, error) {
	only, err := (&builder{dialect: kubernetes}).parse(text)
	if syntax, ok := errors.AsType[*SyntaxError](err); !ok || syntax.Problem != secondDocument {
		return only, err
	}
	documents, err := parseStream(text)
	switch {
	case err != nil || len(documents) == 0:
		return nil, err
	case len(documents) > 1:
		return nil, errorAt(text, documents[1].offset, secondDocument)
	}
	return documents[0].value, nil
}

// ParseYAMLStream is ParseManifest for a file with any number of documents, in an
// encoding of DecodeFile. It leaves out the empty ones.
func ParseYAMLStream(file []byte) (values []any, _ error) {
	text, err := DecodeFile(file)
	if err != nil {
		return nil, err
	}
	documents, err := parseStream(text)
	for _, d := range documents {
		values = append(values, d.value)
	}
	return values, err
}

type document struct {
	value  any
	offset int
}

func parseStream(text []byte) (documents []document, _ error) {
	start, b := 0, builder{dialect: kubernetes}
	take := func(end int) error {
		value, err := b.parse(text[start:end])
		if syntax, ok := errors.AsType[*SyntaxError](err); ok {
			syntax.Line += countLineBreaks(text[:start])
		}
		if value != nil {
			documents = append(documents, document{value, start})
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
