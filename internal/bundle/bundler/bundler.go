// Package bundler writes a bundle.json, as qontract-bundler does.
package bundler

import (
	"bufio"
	"io"
	"strconv"
	"time"

	"qfleet/internal/bundle"
	"qfleet/internal/bundle/validator"
	"qfleet/internal/bundle/walk"
)

// Input is what a bundle.json is made of.
type Input struct {
	Files *bundle.Bundle
	// JSONSchemas is the member "schemas". Without it the files are written as they are.
	JSONSchemas []byte
	Commit      string
	Time        time.Time
}

// Write writes the bundle.json. It writes nothing if it fails for another reason than w.
// A file that is left out of Files would read as deleted: ask Refusals first.
func Write(w io.Writer, in Input) error {
	graphQL, err := bundle.Decode([]byte(in.Files.Schema.JSON())) // To be spelt as Python does.
	if err != nil {
		return err
	}
	schemas := &bundle.Value{Kind: bundle.Object}
	datafile := func(f *bundle.File) []byte { return f.Raw }
	resource := datafile
	if in.JSONSchemas != nil {
		if schemas, err = validator.Decode(in.JSONSchemas); err != nil {
			return err
		}
		walker, err := walk.New(schemas, in.Files.Schema)
		if err != nil {
			return err
		}
		p := postprocess(in.Files, schemas, walker)
		datafile, resource = p.datafile, p.resource
	}

	out := bufio.NewWriterSize(w, 1<<20) // It keeps the first error for Flush.
	put := func(before string, value []byte) {
		_, _ = out.WriteString(before)
		_, _ = out.Write(value)
	}
	putFiles := func(files *bundle.Files, content func(*bundle.File) []byte) {
		separator := ""
		for _, f := range files.All() {
			put(separator, appendString(nil, f.Path))
			put(":", content(f))
			separator = ","
		}
	}
	put(`{"data":{`, nil)
	putFiles(&in.Files.Datafiles, datafile)
	put(`},"git_commit":`, appendString(nil, in.Commit))
	put(`,"git_commit_timestamp":`, appendString(nil, strconv.FormatInt(in.Time.Unix(), 10)))
	put(`,"graphql":`, appendJSON(nil, graphQL))
	put(`,"resources":{`, nil)
	putFiles(&in.Files.Resources, resource)
	put(`},"schemas":`, appendJSON(nil, schemas))
	put("}\n", nil)
	return out.Flush()
}
