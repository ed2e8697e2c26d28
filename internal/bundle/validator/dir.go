package validator

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"qfleet/internal/bundle"
	"qfleet/internal/compat/py"
	"qfleet/internal/core/diagnostic"
)

// schemasDir starts the name of a JSON Schema's file in a diagnostic.
const schemasDir = "schemas"

// unreadableKey is the only member of what stands for a file that ReadDir could not read.
const unreadableKey = "$unreadable"

// ReadDir returns a directory of JSON Schemas as the member "schemas" of a bundle.json.
// A file that cannot be read is no error here: it has a stand-in, which Unreadable finds.
// If confined is set, that is also so for a link that leads out of the directory.
func ReadDir(dir string, confined bool) ([]byte, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	tree := os.DirFS(dir)
	if confined {
		tree = root.FS()
	}
	files := py.NewDict()
	err = fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !isSchemaName(entry.Name()) {
			return err
		}
		content, err := readFile(tree, name)
		if err != nil {
			content = standInFor(err)
		}
		if content != nil {
			files.Set("/"+name, content)
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	if files.Len() == 0 {
		return nil, fmt.Errorf("%s has no .yml, .yaml or .json file", dir)
	}
	text, err := py.MarshalJSON(files)
	if err != nil {
		return nil, err
	}
	var compact bytes.Buffer
	err = json.Compact(&compact, text)
	return compact.Bytes(), err
}

func isSchemaName(name string) bool {
	extension := path.Ext(name)
	return !strings.HasPrefix(name, ".") && (extension == ".yml" || extension == ".yaml" || extension == ".json")
}

// readFile returns nil for a file with nothing in it.
func readFile(tree fs.FS, name string) (any, error) {
	info, err := fs.Stat(tree, name)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("not a regular file")
	case info.Size() > bundle.LargestFile:
		return nil, bundle.ErrFileTooLarge
	}
	text, err := fs.ReadFile(tree, name)
	if err != nil {
		return nil, err
	}
	if text, err = py.DecodeFile(text); err != nil {
		return nil, err
	}
	parse := py.ParseDatafile
	if path.Ext(name) == ".json" {
		parse = py.ParseJSON
	}
	content, err := parse(text)
	if err != nil {
		return nil, err
	}
	_, err = py.Plain(content) // A date, for one, has no JSON.
	return content, err
}

func standInFor(err error) *py.Dict {
	why, ok := errors.AsType[*py.SyntaxError](err)
	if !ok {
		why = &py.SyntaxError{Line: 1, Column: 1, Problem: err.Error()}
	}
	return py.DictOf(unreadableKey, py.DictOf("line", int64(why.Line), "column", int64(why.Column), "problem", why.Problem))
}

// Unreadable returns an error for each file that ReadDir could not read.
func Unreadable(jsonSchemas *bundle.Value) []diagnostic.Diagnostic {
	var found []diagnostic.Diagnostic
	for _, file := range jsonSchemas.Members {
		why := file.Value.Get(unreadableKey)
		line, column, problem := why.Get("line"), why.Get("column"), why.Get("problem")
		if line == nil || column == nil || problem == nil {
			continue
		}
		found = append(found, diagnostic.Diagnostic{
			File: schemasDir + file.Key, Line: int(line.Float()), Column: int(column.Float()),
			Severity: diagnostic.Error, Code: diagnostic.Unreadable, Message: problem.Text,
		})
	}
	return found
}
