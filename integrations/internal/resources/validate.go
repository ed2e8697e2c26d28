package resources

import (
	"errors"
	"fmt"

	"qfleet/internal/py"
)

func validateJSON(body *py.Dict) error {
	data, ok := field(body, "data").(*py.Dict)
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
