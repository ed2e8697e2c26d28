package manifest

import (
	"bytes"
	"encoding/json"
)

// Decode is json.Unmarshal with numbers as json.Number, which is how a Live holds them.
func Decode(text []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(into)
}

// Convert passes a value through JSON. It leaves out what does not fit, and reports whether all did.
func Convert(from, into any) bool {
	text, err := json.Marshal(from)
	return err == nil && json.Unmarshal(text, into) == nil
}
