package bundleserver

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"

	"qfleet/internal/bundle"
)

// change is one entry of a diff. The side on which the file is missing is left out.
type change struct {
	DatafilePath   string          `json:"datafilepath,omitempty"`
	DatafileSchema string          `json:"datafileschema,omitempty"`
	ResourcePath   string          `json:"resourcepath,omitempty"`
	Old            json.RawMessage `json:"old,omitempty"`
	New            json.RawMessage `json:"new,omitempty"`
}

func (s *Server) diff(w http.ResponseWriter, r *http.Request, head *bundle.Bundle) {
	base := s.find(r.PathValue("old"))
	if base == nil {
		page(w, http.StatusNotFound)
		return
	}
	datafiles, resources := map[string]change{}, map[string]change{}
	eachDifferent(&base.Datafiles, &head.Datafiles, func(path string, before, after *bundle.File) {
		c := change{DatafilePath: path, DatafileSchema: cmp.Or(after, before).Schema, Old: spell(before), New: spell(after)}
		if !bytes.Equal(c.Old, c.New) {
			datafiles[path] = c
		}
	})
	eachDifferent(&base.Resources, &head.Resources, func(path string, before, after *bundle.File) {
		if checksum(before) != checksum(after) { // not if only its backrefs changed
			resources[path] = change{ResourcePath: path, Old: spell(before), New: spell(after)}
		}
	})
	body, err := json.Marshal(map[string]map[string]change{"datafiles": datafiles, "resources": resources})
	reply(w, http.StatusOK, body, err)
}

// eachDifferent visits the files whose JSON is not the same on both sides.
func eachDifferent(base, head *bundle.Files, visit func(path string, before, after *bundle.File)) {
	for _, before := range base.All() {
		if after := head.Get(before.Path); after == nil || !bytes.Equal(before.Raw, after.Raw) {
			visit(before.Path, before, after)
		}
	}
	for _, after := range head.All() {
		if base.Get(after.Path) == nil {
			visit(after.Path, nil, after)
		}
	}
}

func spell(f *bundle.File) json.RawMessage {
	if f == nil {
		return nil
	}
	return f.Value().AppendJSON(nil)
}

func checksum(resource *bundle.File) string {
	if resource == nil {
		return ""
	}
	return resource.Value().Get("sha256sum").Text
}
