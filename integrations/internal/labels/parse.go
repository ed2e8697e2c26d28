package labels

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// parse reads the labels of a namespace file, and names every one that is bad.
func parse(text string) (map[string]string, error) {
	var values map[string]any
	if json.Unmarshal([]byte(text), &values) != nil || values == nil {
		return nil, errors.New("it is not a mapping")
	}
	labels := map[string]string{}
	var problems []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		value, isText := values[key].(string)
		labels[key] = value
		switch {
		case len(validation.IsQualifiedName(key)) > 0:
			problems = append(problems, fmt.Sprintf("%q is no key for a label: use up to 63 letters, digits and inner - _ . after an optional DNS name and slash", key))
		case strings.HasPrefix(key, "kubernetes.io/"), strings.HasPrefix(key, "k8s.io/"):
			problems = append(problems, key+" has a prefix that Kubernetes reserves")
		case !isText:
			problems = append(problems, "the value of "+key+" is not text: put it in quotes")
		case len(validation.IsValidLabelValue(value)) > 0:
			problems = append(problems, fmt.Sprintf("%q is no value for %s: use up to 63 letters, digits and inner - _ .", value, key))
		}
	}
	if len(problems) > 0 {
		return nil, errors.New(strings.Join(problems, "; "))
	}
	return labels, nil
}
