package validate

import (
	"bytes"
	"slices"

	"qfleet/internal/bundle"
	"qfleet/internal/core/diagnostic"
)

const namespaceSchema = "/openshift/namespace-1.yml"

// unapplied warns of the namespaces that list resources and manage no type. They have no
// step to inspect, and so nothing else would say a word.
func (f *files) unapplied() (found []diagnostic.Diagnostic) {
	const types, list = "managedResourceTypes", "openshiftResources"
	needsType := func(item bundle.Member) bool {
		return slices.Contains([]string{"resource", "resource-template"}, textOf(item.Value, "provider"))
	}
	for _, file := range f.bundle.Datafiles.OfSchema(namespaceSchema) {
		// Most files are spared the decoding.
		if bytes.Contains(file.Raw, []byte(`"`+types+`":["`)) || f.errors[datafileName(file.Path)] != nil {
			continue
		}
		namespace := file.Value()
		if len(itemsOf(namespace, types)) == 0 && slices.ContainsFunc(itemsOf(namespace, list), needsType) {
			d := diagnostic.Diagnostic{Severity: diagnostic.Warning, Code: diagnostic.Unmanaged, Message: "no resource or template is applied, as " + types + " lists nothing"}
			found = append(found, f.put(d, place{file.Path, diagnostic.Path{}.Key(list)}))
		}
	}
	return found
}
