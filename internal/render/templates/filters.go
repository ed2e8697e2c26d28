package templates

import (
	"net/url"
	"regexp"
	"strings"
	"unicode/utf8"

	"qfleet/internal/compat/jinja"
	"qfleet/internal/compat/jsonpath"
	"qfleet/internal/compat/py"
)

type body = func(r *jinja.Run, a jinja.Args) any

// table defines a Func for each signature, by its name.
func table(bodies map[string]body) map[string]*jinja.Func {
	funcs := map[string]*jinja.Func{}
	for signature, body := range bodies {
		name, _, _ := strings.Cut(signature, "(")
		funcs[name] = jinja.Define(signature, body)
	}
	return funcs
}

var filters = table(map[string]body{
	"json_to_dict(input)":                        decoder("json_to_dict", py.ParseJSON),
	"yaml_to_dict(input)":                        decoder("yaml_to_dict", py.ParseYAML),
	"urlescape(string, safe='/', encoding=None)": urlEscape,
	"urlunescape(string, encoding=None)":         urlUnescape,
	"eval(input, **)": func(r *jinja.Run, a jinja.Args) any {
		return nested(r, "the input of eval", stockDialect, textArgument(a, 0, "eval"), keywords(r, a))
	},
	"str_format(value, format)":         func(r *jinja.Run, a jinja.Args) any { return r.Operate("%", a.At[1], a.At[0]) },
	"matches_jsonpath(input, jsonpath)": func(r *jinja.Run, a jinja.Args) any { return len(findPath(r, a)) > 0 },
	"extract_jsonpath(input, jsonpath)": eachMatch(func(_ *jinja.Run, m *jsonpath.Match) any { return m.Value }),
	"json_pointers(input, jsonpath)":    eachMatch(func(r *jinja.Run, m *jsonpath.Match) any { return m.Pointer(r) }),
})

// keywords are the only variables of a query file or of eval's input.
func keywords(r *jinja.Run, a jinja.Args) jinja.Vars {
	values := r.Keywords(a.Named)
	return func(r *jinja.Run, name string) (any, bool) { return r.Get(values, name) }
}

func decoder(name string, parse func([]byte) (any, error)) body {
	return func(r *jinja.Run, a jinja.Args) any {
		text := jinja.WantString(a.At[0], name)
		r.Spend(len(text) / 4)
		v, err := parse([]byte(text))
		if err != nil {
			// The parsers never quote their input.
			jinja.Fail("%s: %v", name, err)
		}
		charge(r, v)
		return r.Import(v)
	}
}

// charge counts the values in parsed data, of which aliases make many more than the text has.
func charge(r *jinja.Run, v any) {
	r.Spend(2)
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			charge(r, item)
		}
	case *py.Dict:
		for _, value := range v.All() {
			charge(r, value)
		}
	}
}

func requireUTF8(encoding any) {
	if encoding != nil && !jinja.IsUTF8(jinja.WantString(encoding, "an encoding")) {
		jinja.Fail("not implemented: encodings other than UTF-8")
	}
}

func urlEscape(r *jinja.Run, a jinja.Args) any {
	text := jinja.WantString(a.At[0], "urlescape")
	if text == "" {
		return a.At[0]
	}
	requireUTF8(a.At[2])
	r.Spend(len(text) / 4)
	return jinja.PercentEncode(text, jinja.WantString(a.At[1], "the safe characters"))
}

var percentEscapes = regexp.MustCompile(`(%[[:xdigit:]]{2})+`)

func urlUnescape(r *jinja.Run, a jinja.Args) any {
	text := jinja.WantString(a.At[0], "urlunescape")
	if !strings.Contains(text, "%") {
		return a.At[0]
	}
	requireUTF8(a.At[1])
	r.Spend(len(text))
	return percentEscapes.ReplaceAllStringFunc(text, func(escapes string) string {
		decoded, _ := url.PathUnescape(escapes) // The pattern admits nothing malformed.
		return replaceInvalid(decoded)
	})
}

// replaceInvalid is Python's errors="replace": one U+FFFD for each longest
// start of a character that does not go on.
func replaceInvalid(s string) string {
	var b strings.Builder
	for s != "" {
		c, size := utf8.DecodeRuneInString(s)
		if c == utf8.RuneError && size == 1 {
			for size < len(s) && !utf8.FullRuneInString(s[:size+1]) {
				size++
			}
		}
		b.WriteRune(c)
		s = s[size:]
	}
	return b.String()
}

func findPath(r *jinja.Run, a jinja.Args) []*jsonpath.Match {
	path := textArgument(a, 1, "a JSONPath")
	matches, ok := jsonpath.Find(r, path.text, a.At[0])
	if !ok {
		jinja.Fail("the JSONPath %s is malformed, or uses what is not implemented: arithmetic, sorting, `path`, `split` or `sub`", path)
	}
	return matches
}

func eachMatch(result func(*jinja.Run, *jsonpath.Match) any) body {
	return func(r *jinja.Run, a jinja.Args) any {
		var items []any
		for _, m := range findPath(r, a) {
			items = append(items, result(r, m))
		}
		return r.NewList(items)
	}
}
