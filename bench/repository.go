package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"qfleet/internal/bundle"
	"qfleet/internal/bundle/schema"
)

// The time of a repository's first commit. Each later one is a minute newer.
const firstCommitTime = 1_750_000_000

// repository holds an estate's files as JSON, so that a commit encodes only what it changes.
type repository struct {
	datafiles map[string][]byte
	resources map[string]*resource
	commits   int
}

type resource struct {
	Path     string    `json:"path"`
	Content  string    `json:"content"`
	Schema   *string   `json:"$schema"`
	Sum      string    `json:"sha256sum"`
	Backrefs []backref `json:"backrefs"`

	encoded []byte
}

type backref struct {
	Path     string `json:"path"`
	Schema   string `json:"datafileSchema"`
	JSONPath string `json:"jsonpath"`
}

// commit is one bundle.json.
type commit struct {
	id   string
	text []byte
	// revision is what the ConfigMaps that it changed now hold.
	revision int
}

func newRepository() *repository {
	return &repository{datafiles: map[string][]byte{}, resources: map[string]*resource{}}
}

// addDatafile adds what the bundler would: a checksum, and back references
// from the resources that the file uses, which must be there already.
func (r *repository) addDatafile(path, kind, name string, fields object) {
	fileSchema := "/" + kind + "-1.yml"
	file := object{"$schema": fileSchema, "name": name, "labels": object{}}
	if _, noun, _ := strings.Cut(kind, "/"); noun != "user" {
		file["description"] = "Generated " + noun + " " + name
	}
	maps.Copy(file, fields)
	file["$file_sha256sum"] = digest(string(mustEncode(file)))
	r.datafiles[path] = mustEncode(file)

	uses, _ := fields["openshiftResources"].([]object)
	for i, use := range uses {
		used := r.resources[use["path"].(string)]
		used.Backrefs = append(used.Backrefs, backref{path, fileSchema, fmt.Sprintf("openshiftResources.[%d].path", i)})
	}
}

func (r *repository) putResource(path, content string) {
	file := r.resources[path]
	if file == nil {
		file = &resource{Path: path, Backrefs: []backref{}}
		r.resources[path] = file
	}
	file.Content, file.Sum, file.encoded = content, digest(content), nil
}

// commit changes one ConfigMap in each of the namespaces, and bundles the estate.
func (r *repository) commit(namespaces ...int) commit {
	r.commits++
	for _, n := range namespaces {
		r.putResource(configPath(n), configManifest(namespaceName(n), r.commits))
	}
	resources := make(map[string][]byte, len(r.resources))
	for path, file := range r.resources {
		if file.encoded == nil {
			file.encoded = mustEncode(file)
		}
		resources[path] = file.encoded
	}
	id := digest(fmt.Sprint("commit ", r.commits))[:40]
	text := appendFiles([]byte(`{"data":`), r.datafiles)
	text = fmt.Appendf(text, `,"git_commit":%q,"git_commit_timestamp":"%d","graphql":%s,"resources":`,
		id, firstCommitTime+60*r.commits, schema.Builtin().JSON())
	text = append(appendFiles(text, resources), `,"schemas":{}}`...)
	return commit{id: id, text: text, revision: r.commits}
}

func appendFiles(out []byte, files map[string][]byte) []byte {
	size := 0
	for path, file := range files {
		size += len(path) + len(file) + len(`"":,`)
	}
	out = append(slices.Grow(out, size+64), '{')
	for i, path := range slices.Sorted(maps.Keys(files)) {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(append(bundle.AppendString(out, path), ':'), files[path]...)
	}
	return append(out, '}')
}

// mustEncode is for values that are built here, from types that always encode.
func mustEncode(value any) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return text
}
