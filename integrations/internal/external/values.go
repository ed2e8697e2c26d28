package external

import (
	"fmt"

	"qfleet/internal/compat/py"
)

// take removes a field, and returns its value or nil.
func take(d *py.Dict, field string) any {
	defer d.Delete(field)
	return py.At(d, field)
}

func update(d, with *py.Dict) {
	for field, value := range with.All() {
		d.Set(field, value)
	}
}

// parseObject reads a field of the JSON type. An unset one is an empty mapping.
func parseObject(field, text string) (*py.Dict, error) {
	if text == "" {
		return py.NewDict(), nil
	}
	value, err := py.ParseJSON([]byte(text))
	if object, ok := value.(*py.Dict); ok && err == nil {
		return object, nil
	}
	return nil, fmt.Errorf("%s is not a mapping", field)
}

// dropTypeNames takes out what genqlient adds to a query.
func dropTypeNames(value any) {
	for _, item := range py.ListAt(value) {
		dropTypeNames(item)
	}
	if d, ok := value.(*py.Dict); ok {
		d.Delete("__typename")
		for _, inner := range d.All() {
			dropTypeNames(inner)
		}
	}
}
