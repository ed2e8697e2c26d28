package messages

import (
	"encoding/json"
	"errors"
	"fmt"
)

// formatVersion is written into every record. Adding a field that older readers
// can do without leaves it alone; any other change raises it.
const formatVersion = 1

var (
	// ErrNewerFormat means that a later release wrote the record. It is left as it is.
	ErrNewerFormat = errors.New("written by a newer qfleet; upgrade this one")
	// errCorrupt means that the record is in no format at all.
	errCorrupt = errors.New("not a qfleet record")
)

type envelope[T any] struct {
	Version int `json:"v"`
	Body    T   `json:"body"`
}

func encode[T any](body T) ([]byte, error) {
	return json.Marshal(envelope[T]{Version: formatVersion, Body: body})
}

func decode[T any](what string, data []byte) (T, error) {
	var record envelope[T]
	// A field of another type does not stop the decoder, so the version is
	// known even when the body has changed its shape.
	err := json.Unmarshal(data, &record)
	switch {
	case record.Version > formatVersion:
		err = fmt.Errorf("%s is in format %d: %w", what, record.Version, ErrNewerFormat)
	case err != nil:
		err = fmt.Errorf("%s: %w: %w", what, errCorrupt, err)
	case record.Version < 1:
		err = fmt.Errorf("%s: %w: it has no version", what, errCorrupt)
	}
	return record.Body, err
}
