package bundle

import (
	"fmt"
	"strings"
	"sync"

	"qfleet/internal/bundle/schema"
)

// backRefs maps a path to the datafiles that refer to it.
type backRefs map[string][]*File

// BackRefs returns the datafiles that refer to path as the synthetic field
// describes: each once, in bundle order.
//
// It fails if any file has a scalar where it looks for a reference. That is
// most likely a forgotten "$ref:", and a shorter list would read as "not wanted".
func (b *Bundle) BackRefs(field schema.Synthetic, path string) ([]*File, error) {
	build, ok := b.backRefs.Load(field)
	if !ok {
		build, _ = b.backRefs.LoadOrStore(field, sync.OnceValues(func() (backRefs, error) { return b.indexBackRefs(field) }))
	}
	index, err := build.(func() (backRefs, error))()
	return index[path], err
}

func (b *Bundle) indexBackRefs(field schema.Synthetic) (backRefs, error) {
	index := backRefs{}
	keys := strings.Split(field.SubAttr+".$ref", ".")
	for _, f := range b.Datafiles.OfSchema(field.Schema) {
		if f.invalid != nil {
			continue
		}
		if err := index.add(f, f.Value(), keys); err != nil {
			return nil, err
		}
	}
	return index, nil
}

func (index backRefs) add(f *File, v *Value, keys []string) error {
	switch {
	case v == nil:
	case v.Kind == List:
		for _, item := range v.Members {
			if err := index.add(f, item.Value, keys); err != nil {
				return err
			}
		}
	case len(keys) == 0:
		files := index[v.Text]
		isListed := len(files) > 0 && files[len(files)-1] == f
		if v.Kind == String && !isListed {
			index[v.Text] = append(files, f)
		}
	case v.Kind == Object:
		return index.add(f, v.Get(keys[0]), keys[1:])
	default:
		return fmt.Errorf("%s is %s, not an object with %s", v.Place(""), v.Kind, keys[0])
	}
	return nil
}
