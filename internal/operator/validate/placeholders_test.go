package validate

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const head = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: pay}\n"

func TestPlaceholdersCauseNoAlarm(t *testing.T) {
	for name, template := range map[string]string{
		"printed":           head + `data: {a: {{ vault('a', 'b', 1) }}, b: "x{{ s3('a', 'b', 'c') }}"}`,
		"parsed":            head + `data: {a: "{{ (vault('a', 'b') | json_to_dict).db.hosts[2]['name'].split(':')[1] }}"}`,
		"counted with":      head + `data: {a: "{{ 10 // (vault('a', 'b') | int) + vault('a', 'c') }}"}`,
		"looped over":       head + "data:\n{% for k, v in (github('a', 'b', 'c') | yaml_to_dict).items() %}\n  {{ k }}: {{ v.x | tojson }}\n{% endfor %}",
		"listed":            head + "data:\n{% for key in s3_ls('a', 'b', 'c') if key.endswith('.x') %}\n  {{ key }}: '{{ s3('a', 'b', key) }}'\n{% endfor %}",
		"as two keys":       head + "data:\n  {{ vault('a', 'b') }}: a\n  {{ vault('a', 'c') }}: b",
		"as lines":          head + "data:\n  a: b\n{{ github('a', 'b', 'c') | indent(2, true) }}",
		"in a block":        head + "data:\n  a: |\n    {{ vault('a', 'b') | indent(4) }}\n    more",
		"as a mapping":      head + "data: {{ vault('a', 'b') }}",
		"as everything":     "{{ github('a', 'b', 'c') }}",
		"as the kind":       "apiVersion: v1\nkind: {{ vault('a', 'b') }}\nmetadata: {name: a}",
		"as metadata":       "apiVersion: v1\nkind: ConfigMap\nmetadata: {{ vault('a', 'b') }}",
		"as names":          "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ vault('a', 'b') | upper }}\n  namespace: {{ vault('a', 'c') }}",
		"as numbers":        "apiVersion: v1\nkind: Service\nmetadata: {name: a}\nspec:\n  type: {{ vault('a', 't') }}\n  ports: [{port: {{ vault('a', 'b') }} }]",
		"as base64":         head + "binaryData:\n  a: {{ vault('a', 'b') }}\n  b: {% b64encode %}{{ vault('a', 'b') }}{% endb64encode %}",
		"as a key":          head + `{% set sizes = {'s': 1} %}data: {a: "{{ sizes[vault('a', 'b')] }}{{ sizes.get(vault('a', 'b')).real }}"}`,
		"kept in a list":    head + `{% set l = [] %}{% set _ = l.append(vault('a', 'b')) %}data: {a: "{{ l[0].x }}{{ 1 / (l | map('int') | sum) }}"}`,
		"through a macro":   head + `{% macro m() %}{{ vault('a', 'b') }}{% endmacro %}data: {a: "{{ (m() | json_to_dict).x }}"}`,
		"unpacked":          head + `{% set a, b = vault('a', 'b').split(':') %}data: {a: "{{ a }}{{ b }}"}`,
		"guarded":           head + `{% if not vault('a', 'b', allow_not_found=True) %}{% raise_error "none" %}{% endif %}data: {}`,
		"in both branches":  head + "{% if url('https://a.example.com') %}\ndata: {}\n{% endif %}\n{% if not url('https://a.example.com') %}\ndata: {}\n{% endif %}",
		"in another lookup": head + `data: {a: "{{ vault(vault('a', 'b'), 'c', vault('a', 'v')) }}{{ query(vault('a', 'q'))[0].name }}"}`,
	} {
		t.Run(name, func(t *testing.T) { assert.Empty(t, linesOf(validated(t, edited(t, edit{config, "", template})))) })
	}
}

func TestPlaceholdersHideNoSlip(t *testing.T) {
	const secret = "{{ vault('a', 'b') }}"
	for name, template := range map[string]string{
		"a variable":          head + `data: {a: "` + secret + `{{ typo }}"}`,
		"a variable after if": head + `data: {a: "{% if url('x') %}a{% endif %}{{ typo }}"}`,
		"an operand":          head + `data: {a: "{{ vault('a', 'b') + typo }}"}`,
		"a key":               head + `data: {a: "` + secret + `{{ resource.namespace.nme }}"}`,
		"a filter":            head + `data: {a: "{{ vault('a', 'b') | typo }}"}`,
		"a field":             head + `dta: {a: "` + secret + `"}`,
		"a field in a branch": head + "{% if url('x') %}dta: {}{% endif %}",
		"a type":              head + `data: {a: "` + secret + `", b: 1}`,
	} {
		t.Run(name, func(t *testing.T) {
			report := validated(t, edited(t, edit{config, "", template}))
			require.Len(t, report, 1)
			assert.True(t, report[0].IsError(), report[0])
			assert.Equal(t, 4, report[0].Line)
		})
	}
}

func TestWhatAPlaceholderMayCauseIsAWarning(t *testing.T) {
	for name, template := range map[string]string{
		"in a guessed branch": head + `{% if url('x') %}{{ only_there }}{% endif %}`,
		"after a guessed set": head + `{% if url('x') %}{% set a = 1 %}{% else %}{% set b = 1 %}{% endif %}data: {b: "{{ b }}"}`,
		"syntax":              head + `data: {a: "b" {{ vault('a', 'b') }} }`,
	} {
		t.Run(name, func(t *testing.T) {
			report := validated(t, edited(t, edit{config, "", template}))
			require.Len(t, report, 1)
			assert.False(t, report[0].IsError())
			assert.Contains(t, report[0].Message, "placeholders")
		})
	}
}

func TestAQueryIsAnsweredFromTheBundle(t *testing.T) {
	query := edit{"resources/clusters.graphql", "", "{ clusters_v1 { name } }"}
	template := func(field string) edit {
		return edit{config, "", head + "data:\n{% for c in query('/clusters.graphql') %}\n  {{ c." + field + " }}: a\n{% endfor %}"}
	}
	assert.Empty(t, validated(t, edited(t, query, template("name"))))
	assert.Equal(t, []string{config + `:6: error: the dict has no attribute or item 'nme'; did you mean "name"?`},
		linesOf(validated(t, edited(t, query, template("nme")))))
}
