package py

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf16"

	"go.yaml.in/yaml/v4"
)

// The parser follows YAML 1.2 and cannot be told otherwise. Where PyYAML reads
// a text differently, this file gets its answer by parsing an altered text.

// compose returns the root node of the only document, or nil if there is none.
func compose(text []byte, d dialect, nodes *nodeBuffer) (*yaml.Node, error) {
	text = bytes.TrimPrefix(text, byteOrderMark)
	if root := composeSimple(text, nodes); root != nil {
		return root, nil
	}
	if err := checkCharacters(text); err != nil {
		return nil, err
	}
	if d == libyaml {
		return parseLeniently(text)
	}
	if d == purePython {
		if err := checkTabs(text); err != nil {
			return nil, err
		}
	}
	if bytes.Contains(text, []byte(`\u`)) && surrogateEscape.Match(text) {
		return parseWithSurrogates(text)
	}
	return parseLeniently(text)
}

func checkCharacters(text []byte) error {
	if err := CheckUTF8(text); err != nil {
		return err
	}
	for i, r := range string(text) {
		if r < ' ' && r != '\n' && r != '\t' && r != '\r' || r >= 0x7f && (r < 0xa0 && r != 0x85 || r == 0xfffe || r == 0xffff) {
			return errorAt(text, i, fmt.Sprintf("the character %U is not allowed", r))
		}
	}
	return nil
}

// A backslash before a tab is an escape, and must stay one.
var tabsAsLetters = strings.NewReplacer("\\\t", `\t`+tabLetter, "\t", tabLetter, tabLetter, "\ue001")

const tabLetter = "\ue000"

// checkTabs allows tabs only in quotes, comments and block scalars. Those are
// the places where a letter in the tab's stead neither breaks the document nor
// ends up in a plain scalar.
func checkTabs(text []byte) error {
	if !bytes.Contains(text, []byte("\t")) {
		return nil
	}
	probe := tabsAsLetters.Replace(string(maskSurrogates(text, 1)))
	root, err := parseLeniently([]byte(probe))
	var line int
	if syntax, ok := errors.AsType[*SyntaxError](err); ok {
		line = syntax.Line
		if _, own := parseLeniently(maskSurrogates(text, 1)); own != nil && own.Error() == err.Error() && !isTabAt(text, syntax) {
			return err // tabs have nothing to do with it
		}
	} else if n := findTabLetter(root); n != nil {
		line = n.Line
	} else {
		return nil
	}
	return errorAt(text, nearestTab(text, line), "a tab is allowed only in quotes, comments and block scalars")
}

func findTabLetter(n *yaml.Node) *yaml.Node {
	if n == nil || isPlain(n) && strings.Contains(n.Value, tabLetter) {
		return n
	}
	for _, child := range n.Content {
		if found := findTabLetter(child); found != nil {
			return found
		}
	}
	return nil
}

func isTabAt(text []byte, at *SyntaxError) bool {
	return bytes.HasPrefix(text[offsetOf(text, at.Line, at.Column):], []byte("\t"))
}

// nearestTab returns the offset of the first tab from line on, or else of the last.
func nearestTab(text []byte, line int) int {
	start := offsetOf(text, line, 1)
	if i := bytes.IndexByte(text[start:], '\t'); i >= 0 {
		return start + i
	}
	return bytes.LastIndexByte(text, '\t')
}

var surrogateEscape = regexp.MustCompile(`\\u[dD][89a-fA-F][[:xdigit:]]{2}`)

// maskSurrogates turns \ud83d into \ue83d (by 1) or \uf83d (by 2).
func maskSurrogates(text []byte, by byte) []byte {
	masked := bytes.Clone(text)
	for _, match := range surrogateEscape.FindAllIndex(text, -1) {
		masked[match[0]+2] += by
	}
	return masked
}

// parseWithSurrogates reads escaped surrogates, which the parser refuses. It
// parses under two masks: the results differ just where something was masked,
// whether that was an escape or, outside double quotes, mere text.
func parseWithSurrogates(text []byte) (*yaml.Node, error) {
	root, err := parseLeniently(maskSurrogates(text, 1))
	if root == nil || err != nil {
		return nil, err
	}
	twin, err := parseLeniently(maskSurrogates(text, 2))
	if err != nil {
		return nil, err
	}
	unmask(root, twin)
	return root, nil
}

func unmask(n, twin *yaml.Node) {
	for i, child := range n.Content {
		unmask(child, twin.Content[i])
	}
	if n.Value == twin.Value {
		return
	}
	chars := []rune(n.Value)
	for i, other := range []rune(twin.Value) {
		chars[i] -= other - chars[i]
	}
	var value []byte
	for i := 0; i < len(chars); i++ {
		r := chars[i]
		if i+1 < len(chars) && utf16.DecodeRune(r, chars[i+1]) > 0xffff {
			i++
			r = utf16.DecodeRune(r, chars[i])
		}
		value = appendRune(value, r)
	}
	n.Value = string(value)
}

// parseLeniently handles a last line of nothing but blanks, as an indented
// {% endif %} leaves it. In a block scalar the parser ends that line with a line
// break that is not there.
func parseLeniently(text []byte) (*yaml.Node, error) {
	root, err := parseRespelled(text)
	trimmed := bytes.TrimRight(text, " \t")
	if root == nil || len(trimmed) == len(text) || !bytes.HasSuffix(trimmed, []byte("\n")) && !bytes.HasSuffix(trimmed, []byte("\r")) {
		return root, err
	}
	last := lastNode(root)
	if last.Style&(yaml.LiteralStyle|yaml.FoldedStyle) == 0 {
		return root, nil
	}
	shorter, err := parseRespelled(trimmed)
	if err != nil {
		return nil, err
	}
	if strings.TrimRight(last.Value, "\n") == strings.TrimRight(lastNode(shorter).Value, "\n") {
		return shorter, nil // the blanks were only indentation
	}
	last.Value = strings.TrimSuffix(last.Value, "\n")
	return root, nil
}

func lastNode(n *yaml.Node) *yaml.Node {
	for len(n.Content) > 0 {
		n = n.Content[len(n.Content)-1]
	}
	return n
}

// maxReparsed bounds the bytes that parseRespelled goes over for one text.
const maxReparsed = 8 << 20

// parseRespelled mends what only the parser refuses, one place at a time.
func parseRespelled(text []byte) (*yaml.Node, error) {
	var first *SyntaxError // on its line: respelling shifts the columns
	for budget := maxReparsed; ; budget -= len(text) {
		root, err := parse(text)
		if err == nil {
			return root, nil
		}
		if first == nil || first.Line != err.Line || first.Problem != err.Problem {
			first = err
		}
		if text = respell(text, err); text == nil || budget < 0 {
			return nil, first
		}
	}
}

// respell returns a text that means the same to PyYAML and may be rid of err,
// or nil if there is none.
func respell(text []byte, err *SyntaxError) []byte {
	at := offsetOf(text, err.Line, err.Column)
	before, rest := string(text[:at]), string(text[at:])
	switch err.Problem {
	case "found a comment without preceding whitespace": // "a"# comment
		if strings.HasPrefix(rest, "#") && strings.ContainsAny(before[max(at-1, 0):], `"'[]{},:`) {
			return []byte(before + " " + rest)
		}
	case "found incompatible YAML document": // PyYAML reads 1.2 as 1.1
		if after, ok := strings.CutPrefix(rest, "%YAML 1.2"); ok {
			return []byte(before + "%YAML 1.1" + after)
		}
	case "found character that cannot start any token": // [-f, -]
		if strings.HasPrefix(rest, "-") {
			return []byte(before + `"-"` + rest[1:])
		}
	case "did not find expected ',' or '}'", "did not find expected ',' or ']'": // {verbs:[get]}
		if strings.HasSuffix(before, ":") && (strings.HasPrefix(rest, "[") || strings.HasPrefix(rest, "{")) {
			return []byte(before + " " + rest)
		}
	case "mapping values are not allowed in this context": // JSON pasted in without indenting it
		deepest := 0
		for line := range strings.Lines(before[:strings.LastIndexByte(before, '\n')+1]) {
			deepest = max(deepest, len(line)-len(strings.TrimLeft(line, " -?:")))
		}
		if short := deepest + 2 - err.Column; short > 0 && strings.HasPrefix(rest, ":") {
			return []byte(before + strings.Repeat(" ", short) + rest)
		}
	}
	return nil
}

const secondDocument = "a second document starts here; only one is allowed"

func parse(text []byte) (*yaml.Node, *SyntaxError) {
	loader, err := yaml.NewLoader(bytes.NewReader(text))
	if err != nil {
		return nil, syntaxError(text, err)
	}
	var first, second yaml.Node
	if err := loader.Load(&first); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, syntaxError(text, err)
	}
	if err := loader.Load(&second); err == nil {
		return nil, &SyntaxError{second.Line, second.Column, secondDocument}
	} else if !errors.Is(err, io.EOF) {
		return nil, syntaxError(text, err)
	}
	return first.Content[0], nil
}

// syntaxError keeps the messages of the scanner and the parser, which quote one
// character at most. Those of later stages quote names and values.
func syntaxError(text []byte, err error) *SyntaxError {
	load, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return errorAt(text, 0, "not valid YAML")
	}
	problem := "not valid YAML"
	switch {
	case load.Stage == yaml.ScannerStage || load.Stage == yaml.ParserStage:
		problem = load.Message
	case strings.HasPrefix(load.Message, "unknown anchor"):
		problem = "the alias has no anchor; text that starts with '*' must be quoted"
	}
	// These are noticed far from their cause.
	mark := load.Mark
	if load.ContextMark.Line > 0 && (problem == "could not find expected ':'" || problem == "found unexpected end of stream") {
		mark = load.ContextMark
		problem += " " + load.ContextMsg
	}
	return &SyntaxError{Line: max(mark.Line, 1), Column: max(mark.Column, 1), Problem: problem}
}

// offsetOf finds a position that the parser reported.
func offsetOf(text []byte, line, column int) int {
	for i, r := range string(text) {
		switch {
		case line <= 1 && column <= 1:
			return i
		case line <= 1:
			column--
		case r == '\n' || r == 0x85 || r == 0x2028 || r == 0x2029 || r == '\r' && !bytes.HasPrefix(text[i:], []byte("\r\n")):
			line--
		}
	}
	return len(text)
}
