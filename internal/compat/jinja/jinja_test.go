package jinja

import (
	"context"
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/compat/py"
)

var strict = &Env{Delimiters: Short, Strict: true}

type recording struct {
	Variables string
	Cases     []struct {
		Template string
		Output   *string
	}
}

func loadRecording(t testing.TB) (recording, *py.Dict) {
	text, err := os.ReadFile("testdata/recorded.json")
	require.NoError(t, err)
	var file recording
	require.NoError(t, json.Unmarshal(text, &file))
	require.NotEmpty(t, file.Cases)
	variables, err := py.ParseJSON([]byte(file.Variables))
	require.NoError(t, err)
	return file, variables.(*py.Dict)
}

func render(ctx context.Context, env *Env, source string, variables *py.Dict) (string, error) {
	t, err := env.Parse(source)
	if err != nil {
		return "", err
	}
	return t.Render(ctx, func(r *Run, name string) (any, bool) { return r.Get(r.Import(variables).(*Dict), name) }, nil)
}

func TestAgreesWithJinja2(t *testing.T) {
	file, variables := loadRecording(t)
	before := py.Repr(variables)
	for _, c := range file.Cases {
		got, err := render(t.Context(), strict, c.Template, variables)
		if c.Output == nil {
			if assert.Error(t, err, c.Template) {
				assert.NotContains(t, err.Error(), internalError, c.Template)
			}
		} else if assert.NoError(t, err, c.Template) {
			assert.Equal(t, *c.Output, got, c.Template)
		}
	}
	assert.Equal(t, before, py.Repr(variables), "templates change only their own view")
}

func TestRefusesWhatItCannotMatch(t *testing.T) {
	for source, want := range map[string]string{
		`{{ [1, 2] | random }}`:                 "not reproducible",
		`{{ lipsum() }}`:                        "not reproducible",
		`{{ [1] | select }}`:                    "not reproducible",
		`{{ {}.items }}`:                        "not reproducible",
		`{{ range }}`:                           "not reproducible",
		`{{ 'a' | urlize }}`:                    "not implemented",
		`{{ '\N{DASH}' }}`:                      "not implemented",
		`{{ '\ud83d' }}`:                        "not implemented",
		`{{ ['\U0001FAE9'] }}`:                  "not implemented",
		`{{ (-8) ** 0.5 }}`:                     "not implemented",
		`{{ 10.0 ** 23 }}`:                      "not implemented",
		`{{ {}.keys() - [1] }}`:                 "not implemented",
		`{{ 'é'.encode('latin-1') }}`:           "not implemented",
		`{{ 'a'.encode()[0] is defined}}`:       "not implemented",
		`{{ 1.5.hex is defined }}`:              "not implemented",
		`{{ '٣' | int }}`:                       "not implemented",
		`{{ 'a' is sameas 'a' }}`:               "not implemented",
		`{{ self }}`:                            "not implemented",
		`{% autoescape x %}{% endautoescape %}`: "not implemented",
		`{% set ns = namespace() %}{% for i in [1] %}{% macro m() %}{{ i }}{% endmacro %}{% set ns.m = m %}{% endfor %}{{ ns.m() }}`: "not implemented",
	} {
		_, err := render(t.Context(), strict, source, nil)
		assert.ErrorContains(t, err, want, source)
	}
}

func TestErrorsGiveTheLine(t *testing.T) {
	for source, want := range map[string]string{
		"a\r\nb\n{{ x }}":                                       "line 3: 'x' is undefined",
		"{# \n #}\n\n{%- if {}.k %}{% endif %}":                 "line 4: the dict has no attribute or item 'k'",
		"{% macro m() %}\n{{ 1 / 0 }}{% endmacro %}\n{{ m() }}": "line 2: division by zero",
		"{% macro m() %}\n{% endmacro %}\n{{ m() + 1 }}":        "line 3: values of type str and int cannot be added",
		"\n{% for a in b %}\n\n":                                "line 2: this tag has no 'endfor'",
		"{% raw %}\n{% endraw %}\n{{ $x }}":                     "line 3: unexpected character '$'",
		"{{ 1\n| nope }}":                                       "line 2: there is no filter named 'nope'",
	} {
		_, err := render(t.Context(), strict, source, nil)
		assert.EqualError(t, err, want, source)
	}
}

func TestBudgets(t *testing.T) {
	repeated := func(start, step, use string, count string) string {
		return "{% set ns = namespace(v=" + start + ") %}{% for _ in range(" + count + ") %}{% set ns.v = " + step + " %}{% endfor %}{{ " + use + " }}"
	}
	const forever = `{% for a in range(99999) %}{% for b in range(99999) %}`
	for source, want := range map[string]string{
		`{{ 'a' * 10**10 }}`:                                            "text is longer",
		`{{ 'a'.ljust(10**18) }}`:                                       "text is longer",
		`{{ '%9999999999999999999999d' % 1 }}`:                          "text is longer",
		`{{ '{:.999999999f}'.format(1) }}`:                              "text is longer",
		`{{ ('a' * 99999).replace('a', 'b' * 99999) }}`:                 "text is longer",
		`{{ range(9999) | join('a' * 99999) }}`:                         "text is longer",
		`{{ ('\n' * 9999) | indent(99999, blank=true) }}`:               "text is longer",
		`{{ [0] * 10**10 }}`:                                            "items",
		`{{ [1] | batch(10**10, 0) | list }}`:                           "items",
		`{{ [] | slice(10**10) | list }}`:                               "items",
		`{{ 9 ** (9 ** 9) }}`:                                           "bits",
		`{{ 5 | round(-999999) }}`:                                      "bits",
		repeated("'a'", "ns.v ~ ns.v", "1", "99"):                       "text is longer",
		repeated("[1]", "ns.v + ns.v", "1", "99"):                       "items",
		repeated("3", "ns.v * ns.v", "1", "99"):                         "bits",
		repeated("'a' * 99", "[ns.v, ns.v]", "ns.v", "99"):              "text is longer",
		repeated("1", "(ns.v, ns.v)", "{ns.v: 1}", "99"):                "MiB",
		repeated("1", "[ns.v]", "ns.v", "9999"):                         "too deep",
		repeated("1", "[ns.v]", "ns.v | tojson", "9999"):                "too deep",
		repeated("[1]", "ns.v | select", "ns.v | list", "9999"):         "too deep",
		repeated("1", "[ns.v, 'a' * 10**7]", "1", "9999"):               "MiB of values",
		`{% set a, b = [], [] %}{{ a.append(a), b.append(b), a == b }}`: "too deep",
		`{% for a in [1] recursive %}{{ loop([1]) }}{% endfor %}`:       "too deep",
		forever + `{% endfor %}{% endfor %}`:                            "steps",
		forever + strings.Repeat("x", 99) + `{% endfor %}{% endfor %}`:  "text is longer",
		"{{ " + strings.Repeat("(", 99999):                              "nested too deeply",
		"{{ " + strings.Repeat("-", 99999):                              "nested too deeply",
		"{{ 1" + strings.Repeat(" + 1", 99999):                          "nested too deeply",
		"{{ a" + strings.Repeat(".a", 99999):                            "nested too deeply",
		"{{ a" + strings.Repeat("|e", 99999):                            "nested too deeply",
		strings.Repeat("{% if a %}", 99999):                             "nested too deeply",
	} {
		_, err := render(t.Context(), strict, source, nil)
		assert.ErrorContains(t, err, want, "%.200s", source)
	}
}

func TestBudgetsLeaveRoomForLargeTemplates(t *testing.T) {
	got, err := render(t.Context(), strict, `{% set all = [] %}
		{%- for i in range(50000) %}{% set _ = all.append({'name': 'host-%05d' % (i * 7 % 50000)}) %}{% endfor -%}
		{{ all | sort(attribute='name') | map(attribute='name') | list | tojson | length }}`, nil)
	require.NoError(t, err)
	assert.Equal(t, "700000", got)
}

func TestHonoursTheContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	env := &Env{Delimiters: Short, Filters: map[string]*Func{"cancel": Define("cancel(v)", func(*Run, Args) any {
		cancel()
		return ""
	})}}
	_, err := render(ctx, env, `{{ 1 | cancel }}{% for i in range(9999) %}{% endfor %}`, nil)
	assert.ErrorIs(t, err, context.Canceled)
}

func FuzzRender(f *testing.F) {
	file, variables := loadRecording(f)
	for _, c := range file.Cases {
		f.Add(c.Template, true)
	}
	lenient := &Env{Delimiters: Short}
	f.Fuzz(func(t *testing.T, source string, isStrict bool) {
		env := lenient
		if isStrict {
			env = strict
		}
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		if _, err := render(ctx, env, source, variables); err != nil {
			var e *Error
			require.ErrorAs(t, err, &e)
			require.Positive(t, e.Line)
			require.NotContains(t, e.Message, internalError)
		}
	})
}
