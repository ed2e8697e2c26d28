package bundle

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"regexp"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v4"

	"qfleet/internal/compat/py"
)

// These functions turn one file of a checkout into its entry in a bundle.
// Their errors are *py.SyntaxError wherever there is a place to name.

func isYAML(name string) bool { return path.Ext(name) == ".yml" || path.Ext(name) == ".yaml" }

func isDatafile(name string) bool { return isYAML(name) || path.Ext(name) == ".json" }

func syntaxOf(name string) py.Syntax {
	if path.Ext(name) == ".json" {
		return py.JSON
	}
	return py.YAML
}

// convertDatafile returns nil for a file with nothing in it.
func convertDatafile(name string, text []byte, sum string) ([]byte, []py.Repeat, error) {
	text, err := py.DecodeFile(text)
	if err != nil || len(bytes.TrimSpace(text)) == 0 {
		return nil, nil, err
	}
	content, repeats, err := syntaxOf(name).Parse(text)
	if err != nil {
		return nil, nil, explainSyntax(text, err)
	}
	if content == nil {
		return nil, nil, nil
	}
	entry, err := encodeDatafile(content, text, sum)
	return entry, repeats, err
}

func encodeDatafile(content any, text []byte, sum string) ([]byte, error) {
	dict, ok := content.(*py.Dict)
	if !ok {
		return nil, &py.SyntaxError{Line: 1, Column: 1, Problem: "a datafile must be a mapping"}
	}
	schema, _ := dict.Get("$schema")
	if _, ok := schema.(string); !ok {
		return nil, &py.SyntaxError{Line: 1, Column: 1, Problem: withoutSchema(dict)}
	}
	dict.Set("$file_sha256sum", sum)
	entry, err := compact(dict)
	if err != nil {
		return nil, locateUnwritable(text, err)
	}
	return entry, nil
}

// Resources are often templates, which cannot be parsed to find their $schema.
var schemaLine = regexp.MustCompile(`(?m)^\$schema: (.+\.ya?ml)$`)

func convertResource(name string, text []byte, sum string) ([]byte, error) {
	if invalid, ok := errors.AsType[*py.SyntaxError](py.CheckUTF8(text)); ok {
		invalid.Problem = "a resource must be UTF-8 text"
		return nil, invalid
	}
	var schema any
	if isYAML(name) && bytes.Contains(text, []byte("$schema: ")) {
		if match := schemaLine.FindSubmatch(text); match != nil {
			schema = string(match[1])
		}
	}
	// Only the JSON Schemas tell which values name a resource, so backrefs stays empty.
	return compact(py.DictOf("path", name, "content", string(text), "sha256sum", sum, "$schema", schema, "backrefs", []any{}))
}

// compact spells v as the bundler does: sorted, in ASCII and without spaces.
func compact(v any) ([]byte, error) {
	text, err := py.MarshalJSON(v)
	if err != nil {
		return nil, err
	}
	value := jsontext.Value(text)
	if value.Compact() != nil { // Python writes NaN, which no server can load
		return nil, errors.New("JSON has no NaN or infinity")
	}
	return value, nil
}

// locateUnwritable adds a place to the error of a datafile that parses but has
// no JSON form, most often because of a date without quotes.
func locateUnwritable(text []byte, err error) error {
	located := &py.SyntaxError{Line: 1, Column: 1, Problem: err.Error()}
	var root yaml.Node
	if yaml.Unmarshal(text, &root) == nil {
		if n := firstUnwritable(&root); n != nil {
			located.Line, located.Column = n.Line, n.Column
		}
	}
	return located
}

func firstUnwritable(n *yaml.Node) *yaml.Node {
	if _, err := py.Plain(scalarOf(n)); err != nil {
		return n
	}
	for i, child := range n.Content {
		if n.Kind == yaml.MappingNode && i%2 == 0 && isTextNode(child) != isTextNode(n.Content[0]) {
			return child // Python cannot sort such keys
		}
		if found := firstUnwritable(child); found != nil {
			return found
		}
	}
	return nil
}

func isTextNode(n *yaml.Node) bool {
	_, ok := scalarOf(n).(string)
	return ok
}

// scalarOf reads a node by itself as PyYAML would, or else as text.
func scalarOf(n *yaml.Node) any {
	source := n.Value
	if n.Style&yaml.TaggedStyle != 0 {
		source = fmt.Sprintf("%s %q", n.Tag, n.Value)
	} else if n.Style != 0 {
		return n.Value
	}
	if v, err := py.ParseDatafile([]byte(source)); n.Kind == yaml.ScalarNode && err == nil {
		return v
	}
	return n.Value
}
