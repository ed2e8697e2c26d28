// Package octemplate processes OpenShift templates as oc process --local
// --ignore-unknown-parameters does. No error quotes a parameter's value.
package octemplate

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"qfleet/internal/compat/py"
)

// Template is a template that has been read.
type Template struct {
	Kind       string            `json:"kind"`
	Objects    []map[string]any  `json:"objects"`
	Parameters []parameter       `json:"parameters"`
	Labels     map[string]string `json:"labels"`
}

type parameter struct {
	Name     string `json:"name"`
	Value    string `json:"value"`
	Generate string `json:"generate"`
	From     string `json:"from"`
	Required bool   `json:"required"`
}

// Parse reads a template from YAML 1.1.
func Parse(file []byte) (*Template, error) {
	text, err := py.DecodeFile(file)
	if err != nil {
		return nil, err
	}
	document, err := py.ParseManifest(text)
	if err != nil {
		return nil, err
	}
	if _, ok := document.(*py.Dict); !ok {
		return nil, errors.New("it is not a Template, nor even a mapping")
	}
	encoded, err := py.MarshalJSON(document)
	if err != nil {
		return nil, err
	}
	// This decoder minds the case of keys and keeps whole numbers, as oc's does.
	t := &Template{}
	switch wrong, mistyped := errors.AsType[*json.UnmarshalTypeError](kjson.Unmarshal(encoded, t)); {
	case t.Kind != "Template":
		return nil, fmt.Errorf("its kind is %q, and not Template", t.Kind)
	case mistyped && wrong.Type.Kind() == reflect.String:
		return nil, fmt.Errorf("%s has a %s where text is needed; put it in quotes", wrong.Field, wrong.Value)
	case mistyped:
		return nil, fmt.Errorf("%s has the wrong type: it cannot be a %s", wrong.Field, wrong.Value)
	}
	return t, nil
}

// Declares reports whether the template has a parameter of that name.
func (t *Template) Declares(name string) bool {
	return slices.ContainsFunc(t.Parameters, func(p parameter) bool { return p.Name == name })
}

// Generated names the parameters whose values Process would draw at random.
func (t *Template) Generated(passed map[string]string) (names []string) {
	for _, p := range t.Parameters {
		if _, given := passed[p.Name]; !given && p.Value == "" && p.Generate != "" && passable.MatchString(p.Name) {
			names = append(names, p.Name)
		}
	}
	return names
}

var passable = regexp.MustCompile(`^[-._a-zA-Z][-._a-zA-Z0-9]*$`)

// Process returns the objects, as Python would read them from oc's output. It leaves t as it is.
func (t *Template) Process(passed map[string]string) ([]*py.Dict, error) {
	for _, name := range slices.Sorted(maps.Keys(passed)) {
		if !passable.MatchString(name) {
			return nil, fmt.Errorf("%q cannot be a parameter's name: it may have letters, digits, '-', '.' and '_', and no digit first", name)
		}
	}
	values, err := t.values(passed)
	if err != nil {
		return nil, err
	}
	var objects []*py.Dict
	s := &substitution{values: values}
	for i, object := range t.Objects {
		processed, err := t.process(object, s)
		if err != nil {
			return nil, fmt.Errorf("objects[%d]: %w", i, err)
		}
		objects = append(objects, processed)
	}
	return objects, nil
}

// values settles each parameter. Of a name that is declared twice, the first gets
// the passed value and the last counts.
func (t *Template) values(passed map[string]string) (v map[string]string, err error) {
	v = map[string]string{}
	for _, p := range t.Parameters {
		given, isPassed := passed[p.Name]
		_, repeated := v[p.Name]
		switch {
		case isPassed && !repeated:
			p.Value = given
		case p.Value != "" || p.Generate == "":
		case p.Generate != "expression":
			return nil, fmt.Errorf("parameter %s: generate is %q, and the only generator is expression", p.Name, p.Generate)
		default:
			if p.Value, err = generate(p.From); err != nil {
				return nil, fmt.Errorf("parameter %s: from: %w", p.Name, err)
			}
		}
		if p.Required && p.Value == "" {
			return nil, fmt.Errorf("parameter %s is required, and has no value", p.Name)
		}
		v[p.Name] = p.Value
	}
	return v, nil
}

func (t *Template) process(object map[string]any, s *substitution) (*py.Dict, error) {
	if kind, _ := object["kind"].(string); kind == "" {
		return nil, errors.New("it has no kind")
	}
	substituted, err := s.substitute(object)
	if err != nil {
		return nil, err
	}
	result := substituted.(map[string]any)
	written, _ := object["metadata"].(map[string]any)
	if metadata, ok := result["metadata"].(map[string]any); ok {
		if namespace, _ := written["namespace"].(string); namespace != "" && !textReference.MatchString(namespace) {
			delete(metadata, "namespace")
		}
		if err := t.label(metadata, s); err != nil {
			return nil, fmt.Errorf("the template's labels: %w", err)
		}
	}
	version, _ := result["apiVersion"].(string)
	kind, _ := result["kind"].(string)
	result["apiVersion"] = withGroup(version, kind)
	encoded, err := json.Marshal(result)
	if err != nil {
		return nil, errors.New("it cannot be written as JSON")
	}
	decoded, err := py.ParseJSON(encoded)
	body, _ := decoded.(*py.Dict)
	return body, err
}

func (t *Template) label(metadata map[string]any, s *substitution) error {
	if len(t.Labels) == 0 {
		return nil
	}
	labels, ok := metadata["labels"].(map[string]any)
	if !ok {
		labels = map[string]any{}
	}
	for key, value := range t.Labels {
		key, _, err := s.expand(key)
		if err == nil {
			labels[key], _, err = s.expand(value)
		}
		if err != nil {
			return err
		}
	}
	metadata["labels"] = labels
	return nil
}

// legacyKinds were in the core group before OpenShift had groups of its own.
var legacyKinds = map[string][]string{
	"apps":          {"DeploymentConfig"},
	"authorization": {"Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding", "RoleBindingRestriction"},
	"build":         {"Build", "BuildConfig"},
	"image":         {"Image", "ImageStream", "ImageStreamTag", "ImageStreamImage", "ImageStreamImport", "ImageStreamMapping"},
	"network":       {"EgressNetworkPolicy", "NetNamespace", "HostSubnet", "ClusterNetwork"},
	"oauth":         {"OAuthClient"},
	"project":       {"Project", "ProjectRequest"},
	"quota":         {"ClusterResourceQuota"},
	"route":         {"Route"},
	"security":      {"SecurityContextConstraints"},
	"template":      {"Template"},
	"user":          {"User", "Group", "Identity"},
}

func withGroup(version, kind string) string {
	for group, kinds := range legacyKinds {
		if version == "v1" && slices.Contains(kinds, kind) {
			return group + ".openshift.io/v1"
		}
	}
	return version
}
