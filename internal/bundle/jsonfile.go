package bundle

import (
	"bytes"
	"os"
	"time"
)

// JSONFile follows a bundle.json on disk. It is not safe for concurrent use.
type JSONFile struct {
	path  string
	stamp stamp
	last  *Bundle
}

// NewJSONFile returns a reader of the bundle.json at path.
func NewJSONFile(path string) *JSONFile { return &JSONFile{path: path} }

// Read returns the bundle as it is now: the same *Bundle until it changes.
func (f *JSONFile) Read() (*Bundle, error) {
	now := stamp{taken: time.Now()}
	var err error
	if now.info, err = os.Stat(f.path); err != nil {
		return nil, err
	}
	// A pipe has nothing to give a second time.
	isDrainedPipe := f.last != nil && now.info.Mode()&os.ModeNamedPipe != 0
	if f.stamp.vouchesFor(now) || isDrainedPipe {
		return f.last, nil
	}
	text, err := readBundleFile(f.path, now.info.Size())
	if err != nil {
		return nil, err
	}
	if f.last == nil || !bytes.Equal(text, f.last.text) {
		b, err := Parse(f.path, text)
		if err != nil {
			return nil, err
		}
		f.last = b
	}
	f.stamp = now
	return f.last, nil
}
