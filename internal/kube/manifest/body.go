package manifest

import (
	"fmt"

	"qfleet/internal/compat/py"
)

func text(d *py.Dict, path ...string) string {
	s, _ := py.At(d, path...).(string)
	return s
}

func drop(d *py.Dict, keys ...string) {
	for _, key := range keys {
		d.Delete(key)
	}
}

// asDict names v by path if it is no mapping.
func asDict(v any, path string) (*py.Dict, error) {
	d, ok := v.(*py.Dict)
	if !ok {
		return nil, wrongType(v, path, "a mapping")
	}
	return d, nil
}

// optionalDict allows key to be absent or null.
func optionalDict(d *py.Dict, key, path string) (*py.Dict, error) {
	v := py.At(d, key)
	if v == nil {
		return nil, nil
	}
	return asDict(v, path)
}

// asDicts takes null for an empty list, as Kubernetes does.
func asDicts(v any, path string) ([]*py.Dict, error) {
	list, ok := v.([]any)
	if !ok && v != nil {
		return nil, wrongType(v, path, "a list")
	}
	dicts := make([]*py.Dict, len(list))
	for i, item := range list {
		if dicts[i], ok = item.(*py.Dict); !ok {
			return nil, wrongType(item, fmt.Sprintf("%s[%d]", path, i), "a mapping")
		}
	}
	return dicts, nil
}

func wrongType(v any, path, want string) error {
	if v == nil {
		return fmt.Errorf("%s is missing or null; it must be %s", path, want)
	}
	return fmt.Errorf("%s must be %s", path, want)
}
