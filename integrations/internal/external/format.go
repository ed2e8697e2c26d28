package external

import (
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"qfleet/integrations"
	"qfleet/internal/compat/py"
	"qfleet/internal/core/fault"
	"qfleet/internal/render/templates"
)

const formatField = "output_format.data"

// format makes a Secret's data of the outputs. The template is a JSON text.
func format(ctx context.Context, step *integrations.Step, template string, outputs map[string]string) (map[string]string, error) {
	data, err := formatter{ctx, step, outputs}.format(template)
	if err == nil {
		return data, nil
	}
	// The error may quote an output. One that made-up outputs give cannot.
	madeUp := map[string]string{}
	for field := range outputs {
		madeUp[field] = "1"
	}
	if _, err := (formatter{ctx, step, madeUp}).format(template); err != nil {
		return nil, err
	}
	return nil, fault.Reword(err, formatField+" fails on the outputs; the details are withheld, as they may quote one")
}

type formatter struct {
	ctx     context.Context
	step    *integrations.Step
	outputs map[string]string
}

// format renders the whole text and then reads it, as qontract-reconcile does.
// Where an output would break the quoting, it reads first and renders each string.
func (f formatter) format(template string) (map[string]string, error) {
	if text, err := f.render(template); err == nil && !f.breaksQuoting(text) {
		document, _ := py.ParseYAML([]byte(text))
		if data, err := secretData(document, func(text string) (string, error) { return text, nil }); err == nil {
			return data, nil
		}
	}
	document, _ := py.ParseJSON([]byte(template))
	return secretData(document, func(text string) (string, error) {
		rendered, err := f.render(text + ".") // Jinja drops a final newline.
		return strings.TrimSuffix(rendered, "."), err
	})
}

func (f formatter) render(text string) (string, error) {
	template := templates.Template{Path: formatField, Text: text, Values: py.FromPlain(f.outputs).(*py.Dict), Now: f.step.Now()}
	result, err := templates.Render(f.ctx, template, f.step.Lookups())
	return result.Text, err
}

func (f formatter) breaksQuoting(text string) bool {
	for _, value := range f.outputs {
		if strings.ContainsAny(value, `"\`) && strings.Contains(text, value) {
			return true
		}
	}
	return false
}

func secretData(document any, finish func(string) (string, error)) (map[string]string, error) {
	fields, ok := document.(*py.Dict)
	if !ok {
		return nil, fault.Permanentf("%s is not a mapping", formatField)
	}
	data := map[string]string{}
	for field, value := range fields.All() {
		text, isText := value.(string)
		if !isText {
			return nil, fault.Permanentf("%s: the value of %s is not text; put it in quotes", formatField, py.Str(field))
		}
		name, err := finish(py.Str(field))
		if err != nil {
			return nil, err
		}
		if len(validation.IsConfigMapKey(name)) > 0 {
			return nil, fault.Permanentf("%s: %q cannot be a key of a Secret: at most 253 letters, digits, '-', '_' and '.'", formatField, name)
		}
		if data[name], err = finish(text); err != nil {
			return nil, err
		}
	}
	return data, nil
}
