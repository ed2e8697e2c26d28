// Package scaffold writes a new app-interface: `qfleet init`.
package scaffold

import (
	"bytes"
	"crypto/rand"
	"embed"
	"encoding/json"
	"io/fs"
	"path"
	"strings"
	"text/template"

	"qfleet/internal/bundle/schema"
)

// A file that ends in .tmpl is a template with << and >> for delimiters, as others have {{ }} of their own.
//
//go:embed all:files
var embedded embed.FS

const (
	configFile = "config.toml"
	schemaFile = ".qfleet/datafile.schema.json"
)

// file is one file of the repository. Its path has slashes.
type file struct {
	path    string
	content []byte
}

// site is what the templates are given.
type site struct {
	Cluster  Cluster
	Password string
}

// Init writes a repository with one cluster into dir, which must be absent, or empty but for .git.
// If it fails, it leaves nothing behind.
func Init(dir string, cluster Cluster) (Result, error) {
	files, err := repository(site{Cluster: cluster, Password: rand.Text()})
	if err != nil {
		return Result{}, err
	}
	if err := requireEmpty(dir); err != nil {
		return Result{}, err
	}
	if err := writeAll(dir, files); err != nil {
		return Result{}, err
	}
	return newResult(dir, cluster, files), nil
}

// repository returns the files, with .gitignore before the credentials that it hides.
func repository(s site) ([]file, error) {
	editorSchema, err := json.Marshal(datafileSchema(schema.Builtin()))
	if err != nil {
		return nil, err
	}
	files := []file{{path: schemaFile, content: append(editorSchema, '\n')}}
	err = fs.WalkDir(embedded, "files", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		f, err := s.render(name)
		files = append(files, f)
		return err
	})
	return files, err
}

func (s site) render(name string) (file, error) {
	content, err := embedded.ReadFile(name)
	if err != nil {
		return file{}, err
	}
	name, isTemplate := strings.CutSuffix(strings.TrimPrefix(name, "files/"), ".tmpl")
	if isTemplate {
		if content, err = s.expand(name, string(content)); err != nil {
			return file{}, err
		}
	}
	if strings.HasPrefix(name, "data/") {
		content = append([]byte(modeline(name)), content...)
	}
	return file{path: strings.Replace(name, "CLUSTER", s.Cluster.Name, 1), content: content}, nil
}

func (s site) expand(name, text string) ([]byte, error) {
	parsed, err := template.New(name).Delims("<<", ">>").Funcs(template.FuncMap{"quote": quote}).Parse(text)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = parsed.Execute(&out, s)
	return out.Bytes(), err
}

// quote spells text as JSON does, which YAML and TOML both read.
func quote(text string) (string, error) {
	quoted, err := json.Marshal(text)
	return string(quoted), err
}

// modeline points the YAML language server at the schema. Some of its releases take a
// $schema key for a file to load, and only a modeline wins over that.
func modeline(datafile string) string {
	up := strings.Repeat("../", strings.Count(datafile, "/"))
	return "# yaml-language-server: $schema=" + path.Join(up, schemaFile) + "\n"
}
