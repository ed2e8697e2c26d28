// Package yamledit changes values in the text of a datafile, and leaves every
// other byte as it is. Decoding and encoding would lose layout and comments.
package yamledit

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"qfleet/internal/compat/py"
)

// Path leads to a value by keys, which are strings, and list indexes, which are ints.
type Path []any

func (p Path) String() (text string) {
	for _, step := range p {
		if key, ok := step.(string); ok {
			text = py.JoinPath(text, key)
		} else {
			text += fmt.Sprintf("[%v]", step)
		}
	}
	return text
}

// Get returns the value at the path, or nil.
func (p Path) Get(value any) any {
	for _, step := range p {
		list, _ := value.([]any)
		if index, ok := step.(int); ok && index < len(list) {
			value = list[index]
		} else {
			dict, _ := value.(*py.Dict)
			value, _ = dict.Get(step)
		}
	}
	return value
}

// Set gives a key a value of package py's types. The key's mapping must exist.
func Set(text string, path Path, value any) (string, error) {
	holder, key := path[:len(path)-1], path[len(path)-1]
	return edit(text, path, func(root any) error {
		dict, ok := holder.Get(root).(*py.Dict)
		if !ok {
			return errors.New("there is no mapping to hold it")
		}
		dict.Set(key, value)
		return nil
	}, func(d *document) (string, error) { return d.set(holder, py.Str(key), value) })
}

// Remove takes an item out of the list under a key.
func Remove(text string, list Path, index int) (string, error) {
	holder, key := list[:len(list)-1], list[len(list)-1]
	return edit(text, list, func(root any) error {
		items, _ := list.Get(root).([]any)
		dict, ok := holder.Get(root).(*py.Dict)
		if !ok || index >= len(items) {
			return errors.New("it has no such item")
		}
		dict.Set(key, slices.Delete(items, index, index+1))
		return nil
	}, func(d *document) (string, error) { return d.remove(list, index) })
}

var errLayout = errors.New("it cannot be edited without changing more; does it use an anchor?")

// edit makes a change to both the value and the text, and requires that they agree.
func edit(text string, path Path, change func(root any) error, splice func(*document) (string, error)) (string, error) {
	before, err := py.ParseDatafile([]byte(text))
	if err != nil {
		return "", err
	}
	want := py.Clone(before)
	if err := change(want); err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	if same(before, want) {
		return text, nil
	}
	body, marked := strings.CutPrefix(text, byteOrderMark)
	d, err := parse(body)
	if err == nil {
		body, err = splice(d)
	}
	if got, unreadable := py.ParseDatafile([]byte(body)); err != nil || unreadable != nil || !same(got, want) {
		return "", fmt.Errorf("%s: %w", path, errLayout)
	}
	if marked {
		body = byteOrderMark + body
	}
	return body, nil
}

const byteOrderMark = "\uFEFF"

// Same reports whether two texts hold the same value.
func Same(a, b string) bool {
	first, err := py.ParseDatafile([]byte(a))
	second, otherErr := py.ParseDatafile([]byte(b))
	return err == nil && otherErr == nil && same(first, second)
}

// same is equality, whatever the order of keys.
func same(a, b any) bool {
	switch a := a.(type) {
	case *py.Dict:
		b, ok := b.(*py.Dict)
		for key, value := range a.All() {
			if other, has := b.Get(key); !has || !same(value, other) {
				return false
			}
		}
		return ok && a.Len() == b.Len()
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, same)
	}
	return reflect.DeepEqual(a, b)
}
