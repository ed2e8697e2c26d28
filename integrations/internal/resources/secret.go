package resources

import (
	"context"
	"encoding/base64"
	"fmt"
	"strings"

	"qfleet/internal/bundle/queries"
	"qfleet/internal/compat/py"
	"qfleet/internal/core/fault"
	"qfleet/internal/kube/manifest"
)

// A field with this suffix is base64 already.
const encodedSuffix = "_qb64"

func (e entry) secretName() string {
	if e.Name != nil {
		return *e.Name
	}
	return e.Path[strings.LastIndex(e.Path, "/")+1:]
}

func (m *maker) vaultSecret(ctx context.Context, e entry) (*manifest.Object, error) {
	source := "secret " + e.Path
	metadata := py.DictOf("name", e.secretName(), "annotations", py.NewDict())
	for key, text := range map[string]*string{"labels": e.Labels, "annotations": e.Annotations} {
		if text == nil {
			continue
		}
		value, err := py.ParseJSON([]byte(*text))
		if err != nil {
			return nil, fault.Permanentf("%s: %s: %s: %w", m.file, source, key, err)
		}
		if py.Truth(value) {
			metadata.Set(key, value)
		}
	}
	kind := "Opaque"
	if e.Type != nil {
		kind = queries.Value(e.Type)
	}
	fields, err := m.secret(ctx, e.Path, e.Version)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", m.file, err)
	}
	data, err := m.encode(fields, source)
	if err != nil {
		return nil, fault.Permanentf("%s: %s: %w", m.file, source, err)
	}
	body := py.DictOf("apiVersion", "v1", "kind", "Secret", "type", kind, "metadata", metadata)
	if data.Len() > 0 {
		body.Set("data", data)
	}
	return m.finish(e, body, source, true)
}

func (m *maker) encode(fields *py.Dict, source string) (*py.Dict, error) {
	data := py.NewDict()
	for name, value := range fields.All() {
		key := py.Str(name)
		text, isText := value.(string)
		switch {
		case key == manifest.OutputsUpdatedKey:
		case !manifest.IsSecretKey(key):
			return nil, fmt.Errorf("the field %q cannot be a key of a Secret: use letters, digits, -, _ and dots", key)
		case strings.HasSuffix(strings.ToLower(key), encodedSuffix):
			text = strings.ReplaceAll(text, "\n", "")
			if _, err := base64.StdEncoding.DecodeString(text); err != nil || !isText {
				return nil, fmt.Errorf("the field %s is not base64", key)
			}
			data.Set(key[:len(key)-len(encodedSuffix)], text)
		case py.Truth(value):
			data.Set(key, base64.StdEncoding.EncodeToString([]byte(py.Str(value))))
		default:
			// Upstream hashes it that way, so it must stay.
			data.Set(key, "")
			if !isText {
				m.set.Notes = append(m.set.Notes, fmt.Sprintf("%s: the field %s is not text, and becomes empty; store it as text", source, key))
			}
		}
	}
	return data, nil
}
