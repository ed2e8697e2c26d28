package scaffold

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"qfleet/internal/base/words"
)

func requireEmpty(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var names []string
	for _, entry := range entries {
		if entry.Name() != ".git" {
			names = append(names, entry.Name())
		}
	}
	if len(names) > 0 {
		return fmt.Errorf("%s is not empty (it has %s), so nothing was written; name a new directory", dir, words.Some(names))
	}
	return nil
}

// writeAll writes all of the files or none.
func writeAll(dir string, files []file) error {
	var w writer
	for _, f := range files {
		mode := fs.FileMode(0o666)
		if f.path == configFile {
			mode = 0o600
		}
		if err := w.create(filepath.Join(dir, filepath.FromSlash(f.path)), f.content, mode); err != nil {
			return errors.Join(err, w.undo())
		}
	}
	return nil
}

// writer remembers the files and directories that it has made, and touches no others.
type writer struct{ made []string }

func (w *writer) create(path string, content []byte, mode fs.FileMode) error {
	if err := w.makeDirectory(filepath.Dir(path)); err != nil {
		return err
	}
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	w.made = append(w.made, path)
	_, err = out.Write(content)
	return errors.Join(err, out.Close())
}

func (w *writer) makeDirectory(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || dir == filepath.Dir(dir) {
		return err
	}
	if err := w.makeDirectory(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o777); err != nil {
		return err
	}
	w.made = append(w.made, dir)
	return nil
}

func (w *writer) undo() (err error) {
	for _, path := range slices.Backward(w.made) {
		err = errors.Join(err, os.Remove(path))
	}
	return err
}
