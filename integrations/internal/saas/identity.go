package saas

import (
	"bytes"
	"cmp"
	"encoding"
	"encoding/hex"
	"encoding/json"
	"os"
	"strings"

	"golang.org/x/crypto/blake2s"

	"qfleet/internal/bundle/queries"
	"qfleet/internal/compat/py"
	"qfleet/internal/core/spec"
)

const uidBytes = 20

// uid names a target in promotion records.
func (e *entry) uid() string {
	targetName := cmp.Or(queries.Value(e.declared.Name), "default")
	parts := []string{e.file.Name, e.template.Name, targetName, e.namespace.Cluster.Name, e.namespace.Name}
	text := []byte(strings.Join(parts, ":"))
	if strings.EqualFold(os.Getenv("USED_FOR_SECURITY"), "true") {
		return spec.Sum(text)[:2*uidBytes]
	}
	return hex.EncodeToString(blake2s160(text))
}

// blake2s160 is not a cut BLAKE2s-256: the digest's length is mixed into the first
// word of the state. The library offers no such length, but lets its state be set.
func blake2s160(text []byte) []byte {
	const lowByteOfFirstWord = len("b2s") + 3
	// None of this can fail without a key.
	hash, _ := blake2s.New256(nil)
	state, _ := hash.(encoding.BinaryMarshaler).MarshalBinary()
	state[lowByteOfFirstWord] ^= blake2s.Size ^ uidBytes
	_ = hash.(encoding.BinaryUnmarshaler).UnmarshalBinary(state)
	hash.Write(text)
	return hash.Sum(nil)[:uidBytes]
}

// recordKey is where a trigger's record of the target is.
func (e *entry) recordKey(suffix ...string) string {
	parts := []string{e.file.Name, e.template.Name, e.namespace.Cluster.Name, e.namespace.Name, e.namespace.Environment.Name}
	return strings.Join(append(parts, suffix...), "/")
}

// config is the target config, to the byte: its hash is in promotion records and in people's files.
func (e *entry) config(own queries.SaasParameters) string {
	t, ns := e.declared, e.namespace
	config := map[string]any{
		"name": queries.Nullable(t.Name), "ref": t.Ref, "disable": queries.Nullable(t.Disable), "delete": queries.Nullable(t.Delete),
		"promotion": fromGraphQL(t.Promotion), "upstream": fromGraphQL(t.Upstream), "images": unlessEmpty(fromGraphQL(t.Images)),
		"slos": unlessEmpty(withFloatTargets(fromGraphQL(t.SLOs))), "secretParameters": unlessEmpty(spellSecrets(own.Secrets, "format")),
		"namespace": py.DictOf("name", ns.Name, "cluster", py.DictOf("name", ns.Cluster.Name, "serverUrl", ns.Cluster.ServerURL), "app", py.DictOf("name", ns.App.Name)),
		"url":       e.template.URL, "path": e.template.Path, "saas_file_managed_resource_types": append([]string{}, e.file.ManagedTypes...),
		"parameters": compact(own.Parameters), "rt_parameters": compact(e.template.Parameters), "saas_file_parameters": compact(e.file.Parameters),
	}
	var names []any
	for _, n := range e.file.ManagedNames {
		names = append(names, map[string]any{"resource": n.Resource, "resource_names": append([]string{}, n.ResourceNames...)})
	}
	for key, list := range map[string][]any{
		"rt_secretparameters": spellSecrets(e.template.Secrets, "q_format"), "saas_file_secretparameters": spellSecrets(e.file.Secrets, "q_format"),
		"saas_file_managed_resource_names": names,
	} {
		if len(list) > 0 {
			config[key] = list
		}
	}
	return pythonJSON(config)
}

func unlessEmpty(list any) any {
	if !py.Truth(list) {
		return nil
	}
	return list
}

// withFloatTargets undoes JavaScript's printing of 1.0 as 1.
func withFloatTargets(documents any) any {
	eachMapping(documents, func(d *py.Dict) {
		if whole, ok := py.At(d, "SLOTarget").(int64); ok {
			d.Set("SLOTarget", float64(whole))
		}
	})
	return documents
}

func spellSecrets(parameters []queries.SecretParameter, formatKey string) (list []any) {
	for _, p := range parameters {
		list = append(list, map[string]any{"name": p.Name, "secret": map[string]any{
			"path": p.Secret.Path, "field": p.Secret.Field, "version": queries.Nullable(p.Secret.Version), formatKey: queries.Nullable(p.Secret.Format),
		}})
	}
	return list
}

// compact is Python's JSON without spaces, or nil for no parameters.
func compact(parameters string) any {
	var text bytes.Buffer
	if parameters == "" || json.Compact(&text, []byte(pythonJSON(parseJSON(parameters)))) != nil {
		return nil
	}
	return text.String()
}
