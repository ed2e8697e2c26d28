package external

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"qfleet/integrations"
	"qfleet/internal/compat/py"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/secrets"
)

const vaultPrefix = "__vault__:"

// inSeconds is the form of manifest.OutputsUpdatedKey, which sorts as text.
func inSeconds(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// outputsOf reads the Secret that a Job left.
func outputsOf(ctx context.Context, step *integrations.Step, secret manifest.Live) (map[string]string, error) {
	data, _ := secret.Get("data").(map[string]any)
	outputs := map[string]string{}
	for _, field := range slices.Sorted(maps.Keys(data)) {
		decoded, err := base64.StdEncoding.DecodeString(secret.String("data", field))
		if err != nil || !utf8.Valid(decoded) {
			return nil, fault.Permanentf("Secret/%s: the output %s is not UTF-8 text", secret.Name(), field)
		}
		value := string(decoded)
		if reference, ok := strings.CutPrefix(value, vaultPrefix); ok {
			var ref spec.SecretRef
			if json.Unmarshal([]byte(reference), &ref) != nil || ref.Path == "" || ref.Field == "" {
				return nil, fault.Permanentf("Secret/%s: the output %s starts with %s, but no path and field follow", secret.Name(), field, vaultPrefix)
			}
			ref.Format = "" // qontract-reconcile does not read it.
			if value, err = step.SecretField(ctx, ref); err != nil {
				return nil, fmt.Errorf("the output %s: %w", field, err)
			}
		}
		outputs[outputName(field)] = value
	}
	step.ConcealOutputs(outputs)
	return outputs, nil
}

func outputName(field string) string {
	if _, rest, prefixed := strings.Cut(field, "__"); prefixed {
		field = rest
	}
	if rest, ok := strings.CutPrefix(field, "db_"); ok {
		return "db." + rest
	}
	return field
}

// readOutputs returns nil if Vault has none. They may have been written a moment ago by another worker.
func readOutputs(ctx context.Context, step *integrations.Step, path string) (outputs map[string]string, updated string, _ error) {
	fields, err := step.Stores().Fresh(ctx, path)
	if secrets.Absent(err) {
		return nil, "", nil
	}
	if err != nil {
		return nil, "", err
	}
	outputs = map[string]string{}
	for field, value := range fields.All() {
		outputs[py.Str(field)] = py.Str(value)
	}
	updated = outputs[manifest.OutputsUpdatedKey]
	delete(outputs, manifest.OutputsUpdatedKey)
	step.ConcealOutputs(outputs)
	return outputs, updated, nil
}
