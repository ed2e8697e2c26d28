package resources

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"

	"qfleet/internal/bundle/queries"
	"qfleet/internal/compat/py"
	"qfleet/internal/render/alertmanager"
)

func validateJSON(body *py.Dict) error {
	data, ok := py.At(body, "data").(*py.Dict)
	if !ok {
		return errors.New("validate_json: the object has no data")
	}
	for key, value := range data.All() {
		text, ok := value.(string)
		if !ok {
			return fmt.Errorf("validate_json: data.%s is not text", py.Str(key))
		}
		if _, err := py.ParseJSON([]byte(text)); err != nil {
			return fmt.Errorf("validate_json: data.%s is not JSON: %w", py.Str(key), err)
		}
	}
	return nil
}

// validateAlertmanager checks the configuration that an object holds.
func (e entry) validateAlertmanager(body *py.Dict) error {
	if !queries.Value(e.ValidateAlertmanager) {
		return nil
	}
	key := cmp.Or(queries.Value(e.AlertmanagerConfigKey), "alertmanager.yaml")
	text, found := py.At(body, "data", key).(string)
	if py.At(body, "kind") == "Secret" {
		decoded, err := base64.StdEncoding.DecodeString(text)
		if err != nil {
			return fmt.Errorf("validate_alertmanager_config: data.%s is not base64", key)
		}
		text = string(decoded)
		if plain, ok := py.At(body, "stringData", key).(string); ok {
			text, found = plain, true
		}
	}
	if !found {
		return fmt.Errorf("validate_alertmanager_config: there is no text under the key %s", key)
	}
	if err := alertmanager.Check(text); err != nil {
		return fmt.Errorf("validate_alertmanager_config: %s: %w", key, err)
	}
	return nil
}

// checkContent is what an entry asks for beyond a sound manifest.
func (e entry) checkContent(body *py.Dict) error {
	if queries.Value(e.ValidateJSON) {
		if err := validateJSON(body); err != nil {
			return err
		}
	}
	return e.validateAlertmanager(body)
}
