package templates

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/compat/py"
	"qfleet/internal/core/fault"
	"qfleet/internal/secrets"
)

const marker = "zq9marker7xk"

func newWorld() *world {
	return &world{
		Secrets:    map[string]map[int]json.RawMessage{"kv/app": {1: json.RawMessage(`{"k": "` + marker + `", "n": 73519}`)}},
		QueryFiles: map[string]string{"/q": "{ a(name: {{ name }}) }", "/key": "{{ {}[name].x }}", "/call": "{{ f('kv/app', 'k') }}"},
	}
}

func render(t *testing.T, w *world, text, variables string) (Result, error) {
	return Render(t.Context(), Template{Path: "t.j2", Text: text, Variables: variables}, w)
}

func TestAgreesWithUpstream(t *testing.T) {
	text, err := os.ReadFile("testdata/recorded.json")
	require.NoError(t, err)
	var file struct {
		Variables string
		Cases     []struct {
			Template string
			Output   *string
		}
	}
	require.NoError(t, json.Unmarshal(text, &file))
	require.NotEmpty(t, file.Cases)
	for _, c := range file.Cases {
		got, err := render(t, nil, c.Template, file.Variables)
		if c.Output == nil {
			if assert.Error(t, err, c.Template) {
				assert.NotContains(t, err.Error(), "internal error", c.Template)
			}
		} else if assert.NoError(t, err, c.Template) {
			assert.Equal(t, *c.Output, got.Text, c.Template)
		}
	}
}

func TestErrorsHoldNoSecret(t *testing.T) {
	for _, use := range []string{
		`{% raise_error s %}`, `{% raise_error 'bad: ' ~ s | upper %}`, `{% raise_error vault('kv/app', 'n') %}`,
		`{{ {}[s] }}`, `{{ {}[s[1:]].x }}`, `{{ [][vault('kv/app', 'n')] }}`, `{{ {}.pop(s) }}`, `{{ s | attr(s) }}`,
		`{{ [{}] | map(attribute=s) | join }}`, `{{ [1] | map(s) | list }}`, `{{ [1] | select(s) | list }}`,
		`{{ [{}] | selectattr(s) | list }}`, `{{ [{}, {}] | sort(attribute=s) }}`, `{{ [{}] | sum(s) }}`, `{{ [{}] | join('', s) }}`,
		`{{ s | upper(**{s: 1}) }}`, `{% macro m() %}{% endmacro %}{{ m(**{s: 1}) }}`, `{{ {s ~ ' ': 1} | xmlattr }}`,
		`{{ ('%(' ~ s ~ ')s') % {} }}`, `{{ ('{' ~ s ~ '}').format() }}`, `{{ ('{0.' ~ s ~ '}').format(1) }}`,
		`{{ s | json_to_dict }}`, `{{ ('!' ~ s ~ ' a') | yaml_to_dict }}`, `{{ ('*' ~ s) | yaml_to_dict }}`,
		`{{ ('{{ ' ~ s ~ ' + 1 }}') | eval }}`, `{{ ('{% ' ~ s ~ ' %}') | eval }}`, `{{ '{{ {}[a].b }}' | eval(a=s) }}`,
		`{{ ['{% ' ~ s ~ ' %}'] | map('eval') | list }}`, `{{ hash_list([[s]]) }}`,
		`{{ {} | extract_jsonpath(s ~ '[') }}`, `{{ ['a'] | extract_jsonpath('$[?(@ =~ "(' ~ s ~ '")]') }}`,
		`{{ vault(s, 'k') }}`, `{{ vault(p=s[1:], k='k') }}`, `{{ vault(*[s, 'k']) }}`, `{{ vault('kv/app', s) }}`, `{{ vault('kv/app', 'k', s) }}`,
		`{{ vault('kv/app', 'k', vault('kv/app', 'n')) }}`, `{{ vault('{{ ' ~ s ~ ' }}', 'k') }}`,
		`{{ vault("{{ vault('" ~ s ~ "', 'k') }}", 'k') }}`, `{{ vault("{{ vault('kv/app', 'k') }}", 'k') }}`,
		`{{ box.update(v=s) }}{{ vault('{{ box.v }}', 'k') }}`,
		`{{ github(s, 'a', 'b') }}`, `{{ s3('a', 'b', s) }}`, `{{ query(s) }}`, `{{ query('/q', name=s) }}`, `{{ query('/key', name=s) }}`,
		`{{ query('/call', f=vault) }}`,
	} {
		text := use
		if !strings.Contains(use, "f=vault") {
			text = `{% set s = vault('kv/app', 'k') %}` + use
		}
		_, err := render(t, newWorld(), text, `{"box": {}}`)
		require.Error(t, err, use)
		assert.NotContains(t, strings.ToLower(err.Error()), "marker", use)
		assert.NotContains(t, err.Error(), "73519", use)
		assert.NotContains(t, err.Error(), "internal error", use)
	}
}

func TestErrorsSayWhatIsSafe(t *testing.T) {
	const read = "{% set s = vault('kv/app', 'k') %}\n"
	for text, want := range map[string]string{
		`{% raise_error 'got\n' ~ 1 %}`:           `t.j2:1: got 1`,
		`{{ vault('kv/' ~ team, 'k') }}`:          `t.j2:1: vault("kv/sre"): kv/sre@0: no such secret or version`,
		read + `{% raise_error 'too few' %}`:      `t.j2:2: too few`,
		read + `{{ {}.port }}`:                    `t.j2:2: the dict has no attribute or item 'port'`,
		read + `{{ {}[team] }}`:                   `t.j2:2: the dict has no attribute or item (hidden)`,
		read + `{{ vault('kv/app', 'nope') }}`:    `t.j2:2: vault("kv/app"): the secret has no field "nope"`,
		read + `{{ vault('kv/{{ team }}', 'k')}}`: `t.j2:2: vault("kv/sre"): kv/sre@0: no such secret or version`,
		read + `{{ vault('kv/' ~ team, 'k') }}`:   `t.j2:2: vault((hidden)): no such secret or version`,
		read + `{{ vault('kv/{{ x }}', 'k') }}`:   `t.j2:2: in the path of vault, line 1: 'x' is undefined`,
		read + `{{ query('/q', name='a') }}`:      `t.j2:2: query("/q"): there is no answer to { a(name: a) }`,
	} {
		_, err := render(t, newWorld(), text, `{"team": "sre"}`)
		assert.EqualError(t, err, want, text)
	}
}

func TestErrorsKeepTheirClass(t *testing.T) {
	w := newWorld()
	for _, outage := range []error{errors.New("503"), fault.Waitf("rate limit"), fault.Permanentf("404")} {
		w.outage = outage
		for _, text := range []string{
			`{{ github('a', 'b', 'c') }}`,
			`{{ github(vault('kv/app', 'k'), 'b', 'c') }}`,
			`{{ vault("{{ github('a', 'b', 'c') }}", 'k') }}`,
			`{{ vault("{{ github('a', 'b', 'c') }}" ~ vault('kv/app', 'k'), 'k') }}`,
		} {
			_, err := render(t, w, text, "")
			require.ErrorIs(t, err, outage, text)
			class, _ := fault.Classify(outage)
			assert.True(t, fault.Is(err, class), text)
		}
	}
	_, err := render(t, w, `{{ vault('legacy/nope', 'k') }}`, "")
	require.ErrorIs(t, err, secrets.ErrNotFound)

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = Render(ctx, Template{Text: "a"}, w)
	require.ErrorIs(t, err, context.Canceled)
	assert.True(t, fault.Is(err, fault.Retryable))
}

func TestBadInputIsHopeless(t *testing.T) {
	for _, c := range []struct{ text, variables, want string }{
		{"a", "[1]", "not a mapping"},
		{"a", "{", "cannot be read"},
		{"a", `{"_template_mocks": 1}`, "not a mapping"},
		{"{{ vault(p, 'k') }}", `{"p": "{{ vault(p, 'k') }}"}`, "too deep"},
		{"{{ p | eval(p=p) }}", `{"p": "{{ f(p) }}"}`, "'f' is undefined"},
		{"{% for i in range(99999) %}{{ url('u') }}{% endfor %}", "", "steps"},
		{"{{ vault('kv/app', 'k', 'newest') }}", "", "neither a number"},
		{"{{ {} | extract_jsonpath('a + b') }}", "", "not implemented"},
		{`{{ ['a'] | extract_jsonpath('$[?(@ =~ "(?=a)")]') }}`, "", "not implemented"},
		{"{{ 'é' | urlescape(encoding='latin-1') }}", "", "not implemented"},
	} {
		_, err := render(t, newWorld(), c.text, c.variables)
		require.ErrorContains(t, err, c.want, c.text)
		assert.True(t, fault.Is(err, fault.Permanent), c.text)
		assert.Less(t, len(err.Error()), 2000)
	}
}

func TestResultSaysWhatTheTextDependsOn(t *testing.T) {
	w := newWorld()
	got, err := render(t, w, `{{ vault('kv/app', 'n') }} {{ vault('kv/app', 'n', 'LATEST') }}`, "")
	require.NoError(t, err)
	assert.Equal(t, Result{Text: "73519 73519", Secret: true}, got)
	assert.Equal(t, 1, w.reads)

	now := time.Date(2030, 3, 1, 1, 0, 0, 0, time.FixedZone("", 2*60*60))
	got, err = Render(t.Context(), Template{Text: "{{ yesterday() }}", Now: now}, w)
	require.NoError(t, err)
	assert.Equal(t, Result{Text: "2030-02-27", Until: time.Date(2030, 3, 1, 0, 0, 0, 0, time.UTC)}, got)
}

func TestEveryMockGivesTheLastValue(t *testing.T) {
	got, err := render(t, nil, `{{ vault('a', k=1) }} {{ other() }}`, `{"_template_mocks": {"other": 1, "vault": "x"}}`)
	require.NoError(t, err)
	assert.Equal(t, Result{Text: "x x"}, got)
}

func given(resource *py.Dict) func() (*py.Dict, error) {
	return func() (*py.Dict, error) { return resource, nil }
}

func TestTheResourceIsMadeOnlyIfItIsRead(t *testing.T) {
	outage := errors.New("the store is away")
	failing := func() (*py.Dict, error) { return nil, outage }

	got, err := Render(t.Context(), Template{Resource: failing, Text: "a: 1"}, nil)
	require.NoError(t, err)
	assert.Equal(t, "a: 1", got.Text)

	_, err = Render(t.Context(), Template{Resource: failing, Text: "{{ resource.type | default('none') }}"}, nil)
	require.ErrorIs(t, err, outage)
	assert.True(t, fault.Is(err, fault.Retryable))
}

func cyclicResource() *py.Dict {
	resource := py.DictOf("provider", "resource-template")
	resource.Set("namespace", py.DictOf("name", "web", "openshiftResources", []any{resource}))
	return resource
}

func TestResourceIsCyclicAndStaysAsItIs(t *testing.T) {
	resource := cyclicResource()
	before := py.Repr(resource)
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			got, err := Render(t.Context(), Template{Resource: given(resource), Text: `{% set all = resource.namespace.openshiftResources %}
				{{- resource.update(provider='x') or all.append(1) or resource }} {{ all[0].provider }}`}, nil)
			assert.NoError(t, err)
			assert.Equal(t, "{'provider': 'x', 'namespace': {'name': 'web', 'openshiftResources': [{...}, 1]}} x", got.Text)
		})
	}
	wg.Wait()
	assert.Equal(t, before, py.Repr(resource))

	for text, want := range map[string]string{
		"{{ resource | tojson }}":                      "contains itself",
		"{{ resource | extract_jsonpath('$..name') }}": "too deep",
	} {
		_, err := Render(t.Context(), Template{Resource: given(resource), Text: text}, nil)
		assert.ErrorContains(t, err, want)
	}
}

func TestCacheKeepsWhatIsUsed(t *testing.T) {
	c := &cache{capacity: 10 * entryOverhead}
	first, err := c.get(shortDialect, "{{ a }}")
	require.NoError(t, err)
	for i := range 100 {
		_, err := c.get(shortDialect, fmt.Sprint(i))
		require.NoError(t, err)
		again, _ := c.get(shortDialect, "{{ a }}")
		require.Same(t, first, again)
	}
	assert.LessOrEqual(t, len(c.young)+len(c.old), 20)
	other, _ := c.get(extraCurlyDialect, "{{ a }}")
	assert.NotSame(t, first, other)
}

func BenchmarkRender(b *testing.B) {
	t := Template{Resource: given(cyclicResource()), Variables: `{"env":{"a":1,"b":"x"},"name":"web"}`, Text: `apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ name }}-{{ resource.namespace.name }}
data:
{%- for k, v in env.items() %}
  {{ k | upper }}: {{ v | string | tojson }}
{%- endfor %}
`}
	b.ReportAllocs()
	for b.Loop() {
		if _, err := Render(b.Context(), t, nil); err != nil {
			b.Fatal(err)
		}
	}
}
