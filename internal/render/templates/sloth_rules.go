package templates

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// qontract-reconcile reads sloth's rules with ruamel.yaml, drops what its schema
// does not allow, and writes them back. That keeps the header and the style of
// each scalar, but undoes the folding of long lines.

var errRuleSpelling = errors.New("not implemented: the way in which sloth has written its rules")

const ruamelWidth = 4096

func respellRules(text string) (string, error) {
	var document yaml.Node
	if yaml.Unmarshal([]byte(text), &document) != nil || len(document.Content) != 1 || document.Content[0].Kind != yaml.MappingNode {
		return "", errors.New("what sloth has written is not a YAML mapping")
	}
	root := document.Content[0]
	for _, group := range child(root, "groups").Content {
		for _, rule := range child(group, "rules").Content {
			trimRule(rule)
		}
	}
	var w ruleWriter
	_, header, found := strings.Cut(text, "---\n")
	header, _, hasGroups := strings.Cut(header, "\ngroups:")
	if !found || !hasGroups || !strings.HasPrefix(header, "#") {
		return "", errRuleSpelling
	}
	w.WriteString(header + "\n")
	w.mapping(root, "", "")
	return w.String(), w.err
}

// child is an empty node unless n is a mapping with that key.
func child(n *yaml.Node, key string) *yaml.Node {
	for i := 0; n.Kind == yaml.MappingNode && i+1 < len(n.Content); i += 2 {
		if n.Content[i].Value == key {
			return n.Content[i+1]
		}
	}
	return &yaml.Node{}
}

func dropKeys(n *yaml.Node, drop func(key string) bool) {
	for i := len(n.Content) - 2; n.Kind == yaml.MappingNode && i >= 0; i -= 2 {
		if drop(n.Content[i].Value) {
			n.Content = slices.Delete(n.Content, i, i+2)
		}
	}
}

func trimRule(rule *yaml.Node) {
	alert := child(rule, "alert").Value != ""
	dropKeys(child(rule, "labels"), func(key string) bool { return alert && strings.HasPrefix(key, "sloth") })
	dropKeys(child(rule, "annotations"), func(key string) bool { return !alert || key == "title" })
	dropKeys(rule, func(key string) bool {
		optional := key == "labels" || key == "annotations"
		return optional && len(child(rule, key).Content) == 0
	})
}

type ruleWriter struct {
	strings.Builder
	err error
}

// mapping writes n with its first key after lead, and the others after margin.
func (w *ruleWriter) mapping(n *yaml.Node, lead, margin string) {
	if n.Kind != yaml.MappingNode || n.Style != 0 {
		w.err = errRuleSpelling
		return
	}
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := lead+w.scalar(pair[0], margin)+":", pair[1]
		lead = margin
		switch {
		case value.Kind == yaml.MappingNode:
			w.WriteString(key + "\n")
			w.mapping(value, margin+"  ", margin+"  ")
		case value.Kind == yaml.SequenceNode && value.Style == 0:
			w.WriteString(key + "\n")
			for _, item := range value.Content {
				w.mapping(item, margin+"- ", margin+"  ")
			}
		default:
			line := key + " " + w.scalar(value, margin+"  ")
			if len(line) >= ruamelWidth && value.Style != yaml.LiteralStyle {
				w.err = errRuleSpelling
			}
			w.WriteString(line + "\n")
		}
	}
}

func (w *ruleWriter) scalar(n *yaml.Node, margin string) string {
	text := n.Value
	switch {
	case n.Kind != yaml.ScalarNode:
	case n.Style == yaml.DoubleQuotedStyle:
		return doubleQuote(text)
	case strings.ContainsAny(text, "\u0085\u2028\u2029"):
	case n.Style == yaml.LiteralStyle:
		if body := strings.TrimSuffix(text, "\n"); body != "" && body == strings.TrimLeft(body, " \n") && !strings.HasSuffix(body, "\n") {
			return literalBlock(text, margin)
		}
	case strings.Contains(text, "\n"):
	case n.Style == yaml.SingleQuotedStyle:
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	case n.Style == 0 && n.ShortTag() != "!!null":
		return text
	}
	w.err = errRuleSpelling
	return ""
}

func literalBlock(text, margin string) string {
	body, ended := strings.CutSuffix(text, "\n")
	lines := []string{"|-"}
	if ended {
		lines[0] = "|"
	}
	for line := range strings.SplitSeq(body, "\n") {
		if line != "" {
			line = margin + line
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

func doubleQuote(text string) string {
	const escaped, letters = "\x00\a\b\t\n\v\f\r\x1b\"\\\u0085\u2028\u2029", `0abtnvfre"\NLP`
	var b strings.Builder
	for _, c := range text {
		switch i := slices.Index([]rune(escaped), c); {
		case i >= 0:
			b.WriteString(`\` + letters[i:i+1])
		case c < ' ', '~' < c && c < 0xa0:
			fmt.Fprintf(&b, `\x%02X`, c)
		case c == 0xfeff || c == 0xfffe || c == 0xffff:
			fmt.Fprintf(&b, `\u%04X`, c)
		default:
			b.WriteRune(c)
		}
	}
	return `"` + b.String() + `"`
}
