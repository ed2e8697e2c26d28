package octemplate_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"qfleet/internal/compat/octemplate"
	"qfleet/internal/compat/py"
	"qfleet/internal/testing/conformance"
)

// wordings has, for each recorded error code, a part of our message.
var wordings = map[string]string{
	"required-parameter-missing": "is required", "null-in-list": "stands in a list", "key-not-a-string": "stands as a key",
	"bad-parameter-name": "cannot be a parameter's name", "unknown-generator": "the only generator", "template-field-wrong-type": "parameters.",
	"object-without-kind": "has no kind", "not-a-template": "not Template",
}

func process(template []byte, passed map[string]string) ([]*py.Dict, error) {
	t, err := octemplate.Parse(template)
	if err != nil {
		return nil, err
	}
	return t.Process(passed)
}

func TestConformanceOpenShiftTemplates(t *testing.T) {
	var file struct {
		Cases []struct {
			Name       string
			Template   json.RawMessage
			Parameters map[string]any
			Expected   struct {
				Error   string
				Objects json.RawMessage
				Random  map[string]string `json:"random_data_patterns"`
			}
		}
	}
	conformance.Load(t, "openshift-templates.json", &file)
	require.NotEmpty(t, file.Cases)
	canonical := func(value any, err error) string {
		require.NoError(t, err)
		text, err := py.MarshalJSON(value)
		require.NoError(t, err)
		return string(text)
	}
	for _, c := range file.Cases {
		t.Run(c.Name, func(t *testing.T) {
			passed := map[string]string{}
			for name, value := range c.Parameters {
				passed[name] = py.Str(py.FromPlain(value))
			}
			objects, err := process(c.Template, passed)
			if c.Expected.Error != "" {
				require.ErrorContains(t, err, wordings[c.Expected.Error])
				return
			}
			require.NoError(t, err)
			for key, pattern := range c.Expected.Random {
				data, _ := objects[0].Get("data")
				value, _ := data.(*py.Dict).Get(key)
				assert.Regexp(t, "^"+pattern+"$", value)
				data.(*py.Dict).Set(key, "<RANDOM>")
			}
			assert.Equal(t, canonical(py.ParseJSON(c.Expected.Objects)), canonical(py.FromPlain(objects), nil))
		})
	}
}

func TestGenerators(t *testing.T) {
	for from, want := range map[string]string{
		`[\d]{3}x[\w]{255}`: `^\d{3}x\w{255}$`, `[\a]{99}`: `^[a-zA-Z0-9]{99}$`, `[\A]{99}`: `^[[:punct:]]{99}$`, `[a-cX]{99}`: `^[abcX]{99}$`, `[a]`: `^\[a\]$`,
		`[a-z]{0}`: "", `[a-z]{256}`: "", `[z-a]{1}`: "", `[\q]{1}`: "",
	} {
		objects, err := process(fmt.Appendf(nil, "{kind: Template, parameters: [{name: A, generate: expression, from: '%s'}], objects: [{kind: '${A}'}]}", from), nil)
		if want == "" {
			assert.ErrorContains(t, err, "parameter A: from: "+from)
		} else if assert.NoError(t, err) {
			value, _ := objects[0].Get("kind")
			assert.Regexp(t, want, value)
		}
	}
}

// Any template is processed or refused in one line, and any value arrives as it was passed.
func FuzzProcess(f *testing.F) {
	f.Add(`{kind: Template, labels: {a: '${A}'}, parameters: [{name: A}, {name: B, generate: expression, from: '[a-z]{2}'}], objects: [{kind: a, metadata: {x: ['${{A}}']}}]}`, "1.0")
	f.Add("kind: Template\nparameters:\n- {name: A, required: true}\nobjects:\n- {apiVersion: v1, kind: Route, '${{A}}': '${A}${A}', metadata: {namespace: n}}", `{"é": [null]}`)
	fixed, err := octemplate.Parse([]byte(`{kind: Template, parameters: [{name: A, value: default}], objects: [{kind: a, x: '<${A}>'}]}`))
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, template, value string) {
		passed := map[string]string{"A": value}
		objects, err := process([]byte(template), passed)
		if err != nil {
			require.NotContains(t, err.Error(), "\n")
		}
		require.NotContains(t, objects, (*py.Dict)(nil))
		if utf8.ValidString(value) {
			objects, err := fixed.Process(passed)
			require.NoError(t, err)
			got, _ := objects[0].Get("x")
			require.Equal(t, "<"+value+">", got)
		}
	})
}

func TestATemplateReadsTheSameHoweverItIsSaved(t *testing.T) {
	const clean = "kind: Template\nobjects:\n- kind: |\n    é\n    x\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for _, file := range []string{"\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), wide} {
		objects, err := process([]byte(file), nil)
		require.NoError(t, err, "%q", file)
		kind, _ := objects[0].Get("kind")
		assert.Equal(t, "é\nx\n", kind, "%q", file)
	}
}

func TestParametersCannotBlowATemplateUp(t *testing.T) {
	template := func(references int) []byte {
		return []byte("{kind: Template, parameters: [{name: P}], objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {k: '" + strings.Repeat("${P}", references) + "'}}]}")
	}
	_, err := process(template(2000), map[string]string{"P": "short"})
	require.NoError(t, err)
	_, err = process(template(2001), map[string]string{"P": "short"})
	require.EqualError(t, err, "objects[0]: a string has more than 2000 references to parameters")
	_, err = process(template(17), map[string]string{"P": strings.Repeat("x", 1<<20)})
	require.EqualError(t, err, "objects[0]: parameters add more than 16 MiB to the template")

	// Labels are written into every object.
	labelled := "{kind: Template, parameters: [{name: P}], labels: {a: '${P}'}, objects: [" + strings.Repeat("{kind: A, metadata: {}},", 17) + "]}"
	_, err = process([]byte(labelled), map[string]string{"P": strings.Repeat("x", 1<<20)})
	require.EqualError(t, err, "objects[16]: the template's labels: parameters add more than 16 MiB to the template")
}
